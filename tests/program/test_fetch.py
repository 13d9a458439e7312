"""`opscope fetch` against a real sshd."""

import json
import os
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from program import ROOT, synthetic_trace
from served import ServedTest
from ssh_server import ssh_server

ODD_NAMES = ["with space", "new\nline", "$(touch made)", "-rf", 'it\'s "quoted"', "naïve*"]


class FetchTest(ServedTest):
    def setUp(self):
        super().setUp()
        self.environment = self.enterContext(ssh_server(self.folder))
        self.remote = self.folder / "re mote's"
        self.copy = self.folder / "copy"
        for name, modified in (("old", 1_600_000_000), ("new", 1_700_000_000)):
            self.put(f"{name}/rank0.pt.trace.json", synthetic_trace().encode(), modified)

    def put(self, name, content, modified=1_700_000_000):
        path = self.remote / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (modified, modified))

    def fetch(self, *more):
        report = self.report("fetch", f"box:{self.remote}", "-o", self.copy, *more, env=self.environment)
        return [(row["name"], row["state"], row["fetched_bytes"]) for row in report["tables"]["remote_runs"]["rows"]]

    def fail_to_fetch(self, place):
        return self.opscope("fetch", place, "-o", self.copy, env=self.environment, status=2).stderr.decode()

    def replace_remote_tail(self, script):
        path = self.folder / "remote-bin/tail"
        path.write_text("#!/bin/sh\n" + script)
        path.chmod(0o755)
        return path

    def test_copies_the_newest_run_whatever_its_files_are_called_and_then_only_what_changed(self):
        for name in ODD_NAMES:
            self.put(f"new/sub dir/{name}", name.encode())
        self.put("new/empty", b"")
        self.put("new/tensors/1.bin", b"never read")
        self.assertEqual(self.fetch("--list"), [("new", "not fetched", None), ("old", "not fetched", None)])
        self.assertEqual([row[1] for row in self.fetch()], ["up to date", "not fetched"])
        self.assertEqual(
            {path.name: path.read_text() for path in self.copy.glob("new/sub dir/*")},
            {name: name for name in ODD_NAMES},
        )
        self.assertFalse((self.copy / "new/tensors").exists() or list(self.folder.rglob("made")))
        self.assertEqual(self.report("summary", self.copy)["tables"]["overview"]["rows"][0]["device_events"], 3)

        self.put("new/sub dir/-rf", b"12345", 1_700_000_100)
        self.assertEqual(self.fetch("--list")[0], ("new", "stale", None))
        self.assertEqual(self.fetch()[0], ("new", "up to date", 5))
        self.assertEqual(self.fetch()[0], ("new", "up to date", 0))

    def test_a_connection_killed_midway_leaves_nothing_that_looks_complete_and_resumes(self):
        content = os.urandom(3_000_000)
        self.put("new/a.bin", content)
        # Sends a million bytes, then kills the sshd process of its own connection, unless that is already gone.
        tail = self.replace_remote_tail(
            '/usr/bin/tail "$@" | head -c 1000000; sleep 1; p=$$\n'
            'until grep -q ^sshd /proc/$p/comm; do p=$(cut -d" " -f4 /proc/$p/stat)\n'
            '[ "${p:-0}" -gt 1 ] || exit; done; kill -9 $p\n'
        )
        self.assertIn("ssh ended with exit status 255", self.fail_to_fetch(f"box:{self.remote}"))
        self.assertEqual(self.fetch("--list")[0][1], "incomplete")
        self.opscope("summary", self.copy, status=2)

        tail.unlink()
        self.assertLess(self.fetch()[0][2], 2_100_000)
        self.assertEqual((self.copy / "new/a.bin").read_bytes(), content)

    def test_a_file_that_changes_meanwhile_is_not_kept(self):
        self.replace_remote_tail('/usr/bin/tail "$@"; echo more >> "$3"\n')
        self.assertIn("a file changed while it was copied", self.fail_to_fetch(f"box:{self.remote}"))
        self.assertEqual(list(self.copy.rglob("*.json")), [])

    def test_refuses_an_unknown_host_key_a_missing_path_and_a_host_that_is_a_flag(self):
        self.assertIn("Host key verification failed", self.fail_to_fetch(f"stranger:{self.remote}"))
        self.assertEqual(
            self.fail_to_fetch(f"box:{self.remote}/absent"),
            f"opscope: box:{self.remote}/absent: there is no such file or folder on that machine\n",
        )
        self.assertIn("is no remote place", self.fail_to_fetch("me@-oProxyCommand=x:path"))

    def test_the_workbench_fetches_through_a_saved_connection(self):
        self.fetch("--list", "--save", "lab")
        server = self.serve()
        self.assertEqual([one["name"] for one in server.api("connections")["connections"]], ["lab"])
        run = server.api("connections/lab/sync", "POST", '{"run": "old"}')
        self.assertEqual(server.api(f"runs/{run['id']}")["framework"], "PyTorch")
        self.assertEqual([one["state"] for one in server.api("connections/lab/runs")["runs"]],
                         ["not fetched", "up to date"])

    def copied(self, run="new"):
        files = (path for path in (self.copy / run).rglob("*") if ".opscope-sync" not in path.parts)
        return sorted(str(path.relative_to(self.copy / run)) for path in files)

    def warnings_of_fetch(self):
        report = self.report("fetch", f"box:{self.remote}", "-o", self.copy, env=self.environment)
        return [warning["code"] for warning in report["warnings"]]

    def test_what_the_remote_deletes_goes_and_the_users_own_files_stay(self):
        for name in "logs/deep/a.txt", "edited.txt", "shared/a.txt":
            self.put(f"new/{name}", b"text")
        self.fetch()
        for name in "notes.txt", "edited.txt", "shared/own.txt":
            (self.copy / "new" / name).write_text("mine")
        shutil.rmtree(self.remote / "new")
        self.put("new/again.pt.trace.json", synthetic_trace(kernels=5).encode())
        self.put("new/logs", b"now a file")
        self.assertEqual(self.fetch()[0][1], "up to date")
        self.assertEqual(
            self.copied(), ["again.pt.trace.json", "edited.txt", "logs", "notes.txt", "shared", "shared/own.txt"]
        )
        self.assertEqual(self.report("kernels", self.copy)["tables"]["kernels"]["rows"][0]["calls"], 5)

        (self.remote / "new/logs").unlink()
        self.assertEqual([self.fetch("--list")[0][1], self.fetch()[0][1]], ["stale", "up to date"])
        self.assertNotIn("logs", self.copied())

    def test_a_file_of_the_users_is_never_replaced_and_a_profile_among_them_is_named(self):
        self.fetch()
        own = self.write("copy/new/rank1.pt.trace.json", synthetic_trace(rank=1))
        self.assertEqual(self.warnings_of_fetch(), ["fetch.other_files"])
        self.put("new/rank1.pt.trace.json", b"other")
        self.assertIn("no fetch put it there", self.fail_to_fetch(f"box:{self.remote}"))
        self.assertEqual(own.read_text(), synthetic_trace(rank=1))

    def test_several_places_and_single_files_may_share_one_folder(self):
        for name in "node1/rank1.json", "node2/rank2.json", "node2/rank3.json":
            self.put(name, synthetic_trace().encode())
        for place in "node1", "node2/rank2.json", "node2/rank3.json", "node1":
            self.opscope("fetch", f"box:{self.remote}/{place}", "-o", self.copy, env=self.environment)
        self.assertEqual(self.copied("."), ["rank1.json", "rank2.json", "rank3.json"])

    def test_nothing_is_removed_for_a_folder_that_cannot_be_read_or_a_run_that_is_gone(self):
        self.put("new/sub/a.txt", b"text")
        self.fetch("--all")
        shutil.rmtree(self.remote / "new/sub")
        shutil.rmtree(self.remote / "old")
        find = self.write("remote-bin/find", '#!/bin/sh\n/usr/bin/find "$@"\necho "find: ./new/sub: I/O error" >&2\n')
        find.chmod(0o755)
        self.assertEqual(self.warnings_of_fetch(), ["fetch.run_gone", "fetch.partly_listed"])
        self.assertEqual(self.copied(), ["rank0.pt.trace.json", "sub", "sub/a.txt"])
        self.assertEqual(self.copied("old"), ["rank0.pt.trace.json"])

    def write_copy_of_version_1(self, folder):
        (folder / ".opscope-sync").mkdir(parents=True)
        trace, entries = synthetic_trace(), ""
        for name in "rank0.pt.trace.json", "gone.pt.trace.json":
            (folder / name).write_text(trace)
            entries += f"{len(trace)} 1700000000.0000000000 {name}\0"
        (folder / ".opscope-sync/complete").write_text("opscope sync 1\n" + entries)

    def test_a_copy_of_version_1_is_brought_up_to_date_without_fetching_it_again(self):
        self.write_copy_of_version_1(self.copy / "new")
        self.assertEqual([self.fetch()[0], self.fetch()[0]], [("new", "up to date", 0)] * 2)
        self.assertEqual(self.copied(), ["rank0.pt.trace.json"])

    def test_lists_each_kind_of_run_that_opens_here_with_all_its_files(self):
        examples = {
            "phone/graph.json": "qualcomm/synthetic_net.json",
            "phone/measured.json": "qualcomm/synthetic_optrace.json",
            "model/net.json": "qualcomm/synthetic_net.json",
            "noc/demo.npeviz": "tenstorrent/synthetic.npeviz",
            "chips/layout.yaml": "tenstorrent/cluster_descriptor.yaml",
            "train/stdout.log": "precision/fp16/worker_synthetic.0",
            "new/npe_viz/demo.npeviz": "tenstorrent/synthetic.npeviz",
        }
        for name, example in examples.items():
            self.put(name, (ROOT / "examples" / example).read_bytes())
        msprof = ["PROF_1_2_A/device_0/info.json.0", "PROF_1_2_A/device_0/timeline/step_trace_0_1_1.json"]
        for name in *(f"msprof/{name}" for name in msprof), "checkpoint/config.json":
            self.put(name, b"{}")
        self.assertEqual(
            sorted(row[0] for row in self.fetch("--all")),
            ["chips", "model", "msprof", "new", "noc", "old", "phone", "train"],
        )
        self.assertEqual([name for name in self.copied("msprof") if ".json" in name], msprof)
        self.assertIn("npe_viz/demo.npeviz", self.copied())

    def replace_ssh(self, script):
        self.write("bin/ssh", f"#!/bin/sh\n{script}\n")

    def test_copies_open_while_the_remote_is_down(self):
        self.opscope("fetch", f"box:{self.remote}", "--run", "old", "--save", "lab", env=self.environment)
        self.write_copy_of_version_1(self.folder / f"data/opscope/remote/box{self.remote}/new")
        self.replace_ssh("echo 'ssh: connect to host box port 22: Connection refused' >&2; exit 255")
        listed = self.report("fetch", "lab", "--list", env=self.environment)
        self.assertEqual(
            [(row["name"], row["state"]) for row in listed["tables"]["remote_runs"]["rows"]],
            [("new", "fetched earlier"), ("old", "fetched earlier")],
        )
        self.assertIn("Connection refused", listed["warnings"][0]["message"])
        self.assertIn(b"copy from before", self.opscope("fetch", "lab", env=self.environment, status=2).stderr)

        server = self.serve()
        self.assertEqual([one["name"] for one in server.api("connections/lab/runs")["runs"]], ["new", "old"])
        run = server.api("connections/lab/sync", "POST", '{"run": "old"}')
        self.assertIn("could not be reached", run["failure"])
        self.assertEqual(server.api(f"runs/{run['id']}")["framework"], "PyTorch")

    def test_gives_up_on_a_host_that_never_greets_and_on_a_login_that_hangs(self):
        self.write("remote-bin/sh", "#!/bin/sh\nexec sleep 40\n").chmod(0o755)
        with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
            start = time.monotonic()
            ungreeted, hung = pool.map(
                lambda more: self.opscope("fetch", "box:runs", *more, env=self.environment, status=2).stderr,
                [("--port", silent.getsockname()[1]), ()],
            )
        self.assertLess(time.monotonic() - start, 39)
        self.assertIn(b"could not be reached", ungreeted)
        self.assertIn(b"does not answer", hung)

    def test_a_saved_name_is_replaced_only_on_request_and_any_name_can_be_forgotten(self):
        def save(name, place, *more, status=0):
            command = "fetch", f"box:{self.remote}/{place}", "--list", "--save", name, *more
            return self.opscope(*command, env=self.environment, status=status).stderr

        save("lab", "old")
        save("lab", "old")
        self.assertIn(b"--replace", save("lab", "new", status=2))
        save("lab", "new", "--replace")
        server = self.serve()
        for name, status in ("lab", 409), ("..", 400), (".", 400), ("a/b", 400):
            body = json.dumps({"name": name, "place": "box:elsewhere"})
            self.assertEqual(server.fetch("/api/v1/connections", "POST", body).status, status)
            save(name, "old", status=2)
        self.assertEqual([one["place"] for one in server.api("connections")["connections"]], [f"box:{self.remote}/new"])
        server.api("connections", "POST", '{"name": "lab", "place": "box:elsewhere", "replace": true}')

        earlier = [{"name": name, "place": "box:runs"} for name in ("..", "a/b")]
        self.write("data/opscope/connections.json", json.dumps({"version": 1, "connections": earlier}))
        server.api("connections?name=..", "DELETE")
        self.opscope("fetch", "a/b", "--forget", env=self.environment)
        self.assertEqual(server.api("connections")["connections"], [])

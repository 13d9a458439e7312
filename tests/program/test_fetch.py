"""`opscope fetch` against a real sshd."""

import json
import os
import subprocess
import urllib.request

from program import OPSCOPE, ProgramTest, synthetic_trace
from ssh_server import ssh_server

ODD_NAMES = ["with space", "new\nline", "$(touch made)", "-rf", 'it\'s "quoted"', "naïve*"]


class FetchTest(ProgramTest):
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
        # Sends a million bytes, then kills the sshd process of its own connection.
        tail = self.replace_remote_tail(
            '/usr/bin/tail "$@" | head -c 1000000; sleep 1; p=$$\n'
            'until grep -q ^sshd /proc/$p/comm; do p=$(cut -d" " -f4 /proc/$p/stat); done; kill -9 $p\n'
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
        self.assertIn("no such file or folder", self.fail_to_fetch(f"box:{self.remote}/absent"))
        self.assertIn("is no remote place", self.fail_to_fetch("me@-oProxyCommand=x:path"))

    def test_the_workbench_fetches_through_a_saved_connection(self):
        self.fetch("--list", "--save", "lab")
        command = [OPSCOPE, "open", "--port", "0", "--no-browser"]
        server = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=self.environment))
        self.addCleanup(server.terminate)
        address = next(word for line in server.stdout for word in line.split() if word.startswith("http"))

        def ask(route, body=None):
            with urllib.request.urlopen(
                address.replace("?", f"api/v1/{route}?"), body and json.dumps(body).encode()
            ) as reply:
                return json.load(reply)

        self.assertEqual([one["name"] for one in ask("connections")["connections"]], ["lab"])
        run = ask("connections/lab/sync", {"run": "old"})
        self.assertEqual(ask(f"runs/{run['id']}")["framework"], "PyTorch")
        self.assertEqual([one["state"] for one in ask("connections/lab/runs")["runs"]], ["not fetched", "up to date"])

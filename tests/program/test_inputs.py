"""Containers and encodings, written by other programs than ours."""

import gzip
import io
import lzma
import re
import subprocess
import tarfile
import zipfile

from program import ProgramTest, synthetic_trace


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def tar_of(members, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def zip_of(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def device_times(report):
    return [(row["rank"], row["device_time_ns"]) for row in report["tables"]["overview"]["rows"]]


def warning_codes(report):
    return [warning["code"] for warning in report["warnings"]]


class InputTest(ProgramTest):
    def test_every_wrapping_gives_the_plain_result_from_a_file_or_a_pipe(self):
        text = synthetic_trace(kernels=5000, name="gemm_é😀")
        data = text.encode()
        forms = {
            "plain": data,
            "gzip": gzip.compress(data),
            "gzip in two members": gzip.compress(data[:999]) + gzip.compress(data[999:]),
            "gzip padded with zeros": gzip.compress(data) + bytes(600),
            "gzip twice": gzip.compress(gzip.compress(data)),
            "zstd": zstd(data),
            "zstd in two frames": zstd(data[:999]) + zstd(data[999:]),
            "xz": lzma.compress(data),
            "zip": zip_of({"t": data}),
            "BOM and CRLF": text.replace("\n", "\r\n").encode("utf-8-sig"),
            "UTF-16": text.encode("utf-16"),
            "UTF-16 big-endian without a BOM": text.encode("utf-16-be"),
        }
        for form, content in forms.items():
            with self.subTest(form):
                for report in (self.report("kernels", self.write("x", content)), self.report("-", input=content)):
                    [row] = report["tables"]["kernels"]["rows"]
                    self.assertEqual((row["name"], row["calls"], row["time_ns"]), ("gemm_é😀", 5000, 10_000_000))
                    self.assertEqual(report["warnings"], [])

    def test_archives_of_ranks_open_and_write_nothing(self):
        members = {
            "run/größe.json.gz": gzip.compress(synthetic_trace(rank=1, kernels=1).encode()),
            "../../escape.json": synthetic_trace(rank=0, kernels=2).encode(),
            "__MACOSX/run/._rank0.json": b"\0\5\26\7",
        }
        for archive in (zip_of(members), tar_of(members), tar_of(members, "w:gz"), tar_of(members, "w:bz2"),
                        zstd(tar_of(members)), zip_of({"inner.tar": tar_of(members)})):
            path = self.write("archive", archive)
            report = self.report(path, cwd=self.folder, env={"TMPDIR": str(self.folder)})
            self.assertEqual(device_times(report), [(0, 4000), (1, 2000)])
            self.assertEqual(report["warnings"], [])
            self.assertEqual(list(self.folder.iterdir()), [path])

    def test_a_cut_off_container_gives_what_is_readable(self):
        data = synthetic_trace(kernels=30000).encode()
        for content in (gzip.compress(data), zstd(data), zip_of({"t": data}), tar_of({"t": data}, "w:gz")):
            report = self.report(self.write("cut", content[: len(content) * 2 // 3]))
            self.assertIn("trace.truncated", warning_codes(report))
            self.assertTrue(10000 < report["tables"]["overview"]["rows"][0]["device_events"] < 30000)

    def test_a_wrong_checksum_is_reported(self):
        content = bytearray(gzip.compress(synthetic_trace().encode()))
        content[-6] ^= 1
        report = self.report(self.write("flipped", content))
        self.assertEqual((device_times(report), warning_codes(report)), ([(0, 6000)], ["file.damaged"]))

    def test_each_member_of_a_long_gzip_is_checked(self):
        text = synthetic_trace(kernels=30000).encode()
        members = [gzip.compress(part, 0) for part in (text[:-500000], b"", text[-500000:])]
        whole, first = b"".join(members), len(members[0])
        self.assertEqual(warning_codes(self.report(self.write("sound", whole))), [])
        # A digit of a time in each member, and then the first one's checksum and its size.
        digits = [re.compile(rb'"ts": ?\d\d').search(whole, start).end() - 1 for start in (first // 2, first + 9000)]
        for place in (*digits, first - 8, first - 1):
            content = bytearray(whole)
            content[place] ^= 1
            self.assertIn("file.damaged", warning_codes(self.report(self.write("flipped", content))), place)

    def test_a_compression_bomb_is_refused(self):
        bomb = zstd(b'{"traceEvents": [{"ph": "X"},') + zstd(b" " * 2**24) * 100
        self.assertIn(b"1,000 times", self.opscope(self.write("bomb", bomb), status=2).stderr)

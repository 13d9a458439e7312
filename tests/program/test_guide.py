"""Runs the guide's commands, and holds the output that it shows against theirs. The generated pages likewise."""

import re
import shlex
import subprocess
import sys

from program import OPSCOPE, ROOT, ProgramTest, release_only


def words(text):
    return " ".join(text.split())


@release_only
class GuideTest(ProgramTest):
    def test_the_output_shown_is_the_real_one(self):
        pages = [ROOT / "README.md", *sorted((ROOT / "docs/guide").glob("*.md"))]
        blocks = re.findall(
            r"^```console\n\$ (.*?)\n(.*?)^```", "".join(page.read_text() for page in pages), re.M | re.S
        )
        self.assertGreaterEqual(len(blocks), 10)
        for command, shown in blocks:
            with self.subTest(command):
                arguments = shlex.split(command)[1:]
                result = subprocess.run([OPSCOPE, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=120)
                self.assertEqual(result.returncode, 1 if "--fail-if" in arguments else 0, result.stderr)
                printed = words(result.stdout + result.stderr)
                for excerpt in re.split(r"^\.\.\.$", shown, flags=re.M):
                    self.assertIn(words(excerpt), printed)

    def test_the_generated_pages_are_current(self):
        for page in ("views", "columns"):
            listed = subprocess.check_output([sys.executable, ROOT / f"scripts/list_{page}.py", OPSCOPE], text=True)
            self.assertEqual(listed, (ROOT / f"docs/reference/{page}.md").read_text())

    def test_every_link_leads_somewhere(self):
        broken = []
        for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")]:
            prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                if not target.exists() or (anchor and anchor not in anchors):
                    broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])

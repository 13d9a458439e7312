"""`msprof-analyze advisor -l cn` says in Chinese what it says in English, with the same figures."""

import json
import re
import unittest

from program import ROOT, ProgramTest, release_only
from synthetic_runs import write_run
from test_rules import CASES, CORPUS

# Names and settings stay English, but they have none of these words.
ENGLISH = re.compile(
    r"(?<![\w.:=/-])(the|a|an|of|and|in|is|are|for|to|with|on|that|it|than|takes?|saves) (?![\w.]*[:_(])"
)


def figures(text):
    return sorted(re.findall(r"\d+(?:[.,]\d+)*", text))


@release_only
class ChineseAdviceTest(ProgramTest):
    def advisor(self, run, language, *flags):
        return self.opscope(
            "msprof-analyze", "advisor", "all", "-d", run, "-o", self.folder, "-l", language, *flags
        ).stdout

    def check_findings(self, run, *flags):
        english, chinese = (
            json.loads(self.advisor(run, language, "--agent", *flags))["message"][sheet]["data"]
            for language, sheet in (("en", "problems"), ("cn", "问题综述"))
        )
        self.assertEqual(len(english), len(chinese))
        for source, row in zip(english, chinese):
            for text, translation in zip(source[1:3], row[1:3]):
                self.assertRegex(translation, "[一-鿿]")
                self.assertNotRegex(translation, ENGLISH)
                self.assertEqual(figures(translation), figures(text), (text, translation))
        return chinese

    def test_the_findings_of_each_rule(self):
        for rule, (make, firing, _) in CASES.items():
            with self.subTest(rule):
                self.assertTrue(self.check_findings(write_run(self.folder / rule, make(firing))))

    def test_the_screen_and_the_page(self):
        screen = self.advisor(ROOT / "examples/ascend", "cn").decode()
        self.assertRegex(screen, r"\n问题\n▸ .*号卡")
        self.assertNotRegex(screen, ENGLISH)
        self.assertIn('<html lang="zh-CN">', next(self.folder.glob("*.html")).read_text())

    @unittest.skipUnless(CORPUS.exists(), "no ../shared/corpus")
    def test_real_runs(self):
        for name in ("db-level2-2-ranks", "qwen3-pp2-dp2-4-ranks", "synthetic-8-ranks-text"):
            with self.subTest(name):
                self.assertTrue(self.check_findings(CORPUS / "ascend" / name))

"""Record the translations that the demo asks Apertium for. Run it after changing data/."""

import crosslu as cl
from crosslu.cli.demo_run import RECORDING, data_file, run_demo


class Recorder(cl.ApertiumTranslator):
    """Notes each translation. Its clones share the notes."""

    rows: set[tuple[str, str, str, str]] = set()

    def translate(self, texts: list[str], source: str, target: str) -> list[str]:
        results = super().translate(texts, source, target)
        self.rows.update((source, target, *pair) for pair in zip(texts, results, strict=True))
        return results


if __name__ == "__main__":
    run_demo(Recorder(), neural=False)
    rows = [("source", "target", "text", "translation"), *sorted(Recorder.rows)]
    path = data_file("en_train.tsv").with_name(RECORDING)
    path.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
    print(f"Wrote {len(rows) - 1} translations to {path}")

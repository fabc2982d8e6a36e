import crosslu as cl
from crosslu.text.speller import Speller
from crosslu.transfer.mending import translate_mended


class English(cl.Translator):
    words = {"la": "the", "siesta": "nap", "fiesta": "party", "mañana": "tomorrow"}

    def translate(self, texts, source, target):
        return [" ".join(self.words.get(word, word) for word in text.split()) for text in texts]


def test_only_a_word_that_the_translator_does_not_know_is_respelled():
    speller = Speller.learn([["la", "fiesta", "mañana"]] * 5)
    rows = [cl.tokenize(text, "es") for text in ("la siesta manana", "la fiseta manana", "la")]
    assert speller.mend(rows[0]).tokens[1] == "fiesta"
    mended, outputs = translate_mended(English(), speller, rows, "es", "en")
    assert [u.text for u in mended] == ["la siesta mañana", "la fiesta mañana", "la"]
    assert outputs == ["the nap tomorrow", "the party tomorrow", "the"]

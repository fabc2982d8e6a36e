import json
import random
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal

from crosslu.values.kinds import read_value

NOW = datetime(2022, 3, 15, 9)  # A Tuesday.


def money(amount, currency):
    return {"amount": amount, "currency": currency}


# By kind and language: what is clear, and then what is not.
CASES = {
    ("number", "en"): (
        {"7": 7, "Twenty-one": 21, "1,500": 1500, "2.5": 2.5, "-3": -3, "two adults": 2, "zero": 0}
        | {"2 million": 2_000_000, "1.5k": 1500, "two point five": 2.5, "1,00,000": 100_000},
        "a few|2 or 3|2-3|two dozen|two pairs|3rd|1/2|minus two|over 5|two and a half|1.500|7 30"
        "|5%|.5|1,2,3|2 hundred|5m|1234567890123456789|one third|2 thousands|",
    ),
    ("number", "de"): (
        {"einundzwanzig": 21, "1.500": 1500, "1,5": 1.5, "1.234,5": 1234.5},
        "3.|2 Dutzend",
    ),
    ("number", "es"): (
        {"doscientos tres": 203, "2 mil": 2000, "dos mil": 2000},
        "dos docenas|2 y medio",
    ),
    ("number", "fr"): ({"quatre-vingt-douze": 92, "1\u202f500": 1500}, "2 douzaines"),
    ("number", "ru"): ({"двадцать пять": 25, "5 тысяч": 5000}, "две тысячи|полтора"),
    ("number", "zh"): ({"二十三": 23, "两": 2, "３": 3, "2万": 20_000}, "三四|一百五|几"),
    ("number", "th"): ({"๑๒": 12, "ยี่สิบห้า": 25}, "สองสาม"),
    ("number", "ar"): ({"٣٥": 35}, "كثير"),
    ("number", "tlh"): ({}, "wa'"),
    ("money", "en"): (
        {
            "$20": money(20, "USD"),
            "twenty euros": money(20, "EUR"),
            "£1,200.50": money(1200.5, "GBP"),
        }
        | {"20": money(20, None), "5 pounds": money(5, "GBP"), "9 pesos": money(9, None)}
        | {"3 Canadian dollars": money(3, "CAD"), "chf 2k": money(2000, "CHF")},
        "50 cents|20 euros 50|euros|$5 or $6|20 apples|$20 euros|5 new|2 us",
    ),
    ("money", "en-CA"): ({"$20": money(20, "CAD"), "20 dollars": money(20, "CAD")}, "lots"),
    ("money", "de"): ({"20 Euro": money(20, "EUR"), "1.234,50 €": money(1234.5, "EUR")}, "viel"),
    ("money", "es"): ({"veinte dólares": money(20, "USD"), "$5": money(5, None)}, "medio euro"),
    ("money", "ja"): ({"3000円": money(3000, "JPY"), "2万円": money(20_000, "JPY")}, "円"),
    ("money", "th"): ({"500 บาท": money(500, "THB")}, "บาท"),
    ("date", "en"): (
        {"tomorrow": "03-16", "Friday": "03-18", "Tuesday": "03-22", "next Monday": "03-21"}
        | {"last Friday": "03-11", "March 15": "03-15", "the 10th": "04-10", "25/12": "12-25"}
        | {"twenty third of May": "05-23", "in a week": "03-22", "Saturday next week": "03-26"}
        | {"3 days ago": "03-12", "tomorrow at 7pm": "03-16", "Jan 2nd": "2023-01-02"}
        | {"29 Feb": "2024-02-29", "2021-04-03": "2021-04-03", "tonight": "03-15"}
        | {"the day after tomorrow": "03-17", "tomorrow in the morning": "03-16"},
        "March|2023|next week|next month|3 days|03/04|31 February|Monday 16 March|5|next Friday|7pm"
        "|5 and 6 May|5-6 May|not tomorrow|the Friday after|May 2022|in 99999999999 days|weekend|"
        "|Monday or Tuesday|every Monday|after tomorrow|after the 5th|before Friday|morning",
    ),
    ("date", "en-US"): ({"03/04": "2023-03-04", "4/3/22": "04-03"}, "13/13|4/3/85"),
    ("date", "en-GB"): ({"03/04": "04-03"}, "0/0"),
    ("date", "es"): (
        {
            "mañana": "03-16",
            "el viernes": "03-18",
            "el tres de mayo": "05-03",
            "hace 2 días": "03-13",
        }
        | {"el próximo lunes": "03-21", "mañana por la tarde": "03-16"},
        "esta mañana|por la mañana|la semana pasada|mayo",
    ),
    ("date", "de"): (
        {"übermorgen": "03-17", "am Freitag": "03-18", "3.4.": "04-03", "heute Abend": "03-15"}
        | {"nächsten Montag": "03-21", "am dritten Mai": "05-03"},
        "am Morgen|heute morgen|nächste Woche",
    ),
    ("date", "pt"): ({"segunda": "03-21", "amanhã": "03-16"}, "maio"),
    ("date", "zh"): ({"明天": "03-16", "3月20日": "03-20", "三天后": "03-18"}, "下周|3月"),
    ("date", "ja"): ({"明日": "03-16", "3月20日": "03-20", "金曜日": "03-18"}, "来週"),
    ("date", "th"): ({"พรุ่งนี้": "03-16", "20 มีนาคม": "03-20"}, "20 มีนาคม 2565"),
    ("date", "hi"): ({"आज": "03-15"}, "कल|परसों"),
    ("time", "en"): (
        {
            "7:30pm": "19:30",
            "seven thirty in the evening": "19:30",
            "12 a.m.": "00:00",
            "7": "07:00",
        }
        | {"noon": "12:00", "quarter to 1 pm": "12:45", "half past six": "06:30", "17 30": "17:30"}
        | {"1 in the morning": "01:00", "2 at night": "02:00", "8 at night": "20:00"}
        | {"in 2 hours": "11:00", "in half an hour": "09:30", "7 o'clock": "07:00"},
        "evening|25:00|7:75|9 to 5|2 hours|19 am|7 or 8|half 8|tomorrow|after 5|7pm EST|in|",
    ),
    ("time", "es"): (
        {"a las siete de la tarde": "19:00", "9 de la mañana": "09:00"},
        "7 y media|2 horas",
    ),
    ("time", "de"): (
        {"um 19.30 Uhr": "19:30", "acht Uhr abends": "20:00", "19 Uhr 30": "19:30"},
        "halb 8",
    ),
    ("time", "fr"): ({"19h30": "19:30", "19h": "19:00", "dans 2 heures": "11:00"}, "soir"),
    ("time", "zh"): ({"下午三点": "15:00", "晚上8点30分": "20:30"}, "三点半"),
    ("time", "ja"): ({"午後3時": "15:00"}, "3時間"),
    ("time", "th"): ({"19.30 น.": "19:30"}, "สองทุ่ม"),
}


@pytest.mark.parametrize(("kind", "lang"), CASES)
def test_what_is_clear_is_read_and_nothing_else(kind, lang):
    clear, unclear = CASES[kind, lang]
    if kind == "date":
        clear = {text: f"2022-{day}"[-10:] for text, day in clear.items()}
    wanted = clear | dict.fromkeys(unclear.split("|"))
    found = {text: read_value(kind, text, lang, NOW) for text in wanted}
    assert {text: value for text, value in found.items() if value != wanted[text]} == {}


@pytest.mark.parametrize("lang", ["en_GB", "en_US", "de", "es", "fr", "it", "ru", "tr", "zh", "ja"])
def test_what_the_cldr_writes_is_read_back(lang):
    rng = random.Random(0)
    for _ in range(20):
        day, number = date(2022, 1, 1) + timedelta(rng.randrange(900)), rng.randrange(10**8) / 100
        assert read_value("number", format_decimal(number, locale=lang), lang, NOW) == number
        long, short = (format_date(day, width, lang) for width in ("long", "short"))
        assert read_value("date", long, lang, NOW) == day.isoformat()
        assert read_value("date", short, lang, NOW) in (day.isoformat(), None)


def test_any_text_gives_a_value_or_none():
    rng, pieces = (
        random.Random(0),
        [*"0179 .,:/-$²٣三日点\0\ud800", "may", "in", "day", "pm", "9" * 30],
    )
    for lang in ["en", "de", "zh", "ar", "sw", "../x", "sr-Latn"]:
        for kind in ["number", "money", "date", "time"] * 40:
            text = "".join(rng.choices(pieces, k=rng.randrange(7)))
            assert json.dumps(read_value(kind, text, lang, NOW), allow_nan=False)


def test_hours_from_now_cross_a_change_of_the_clocks():
    now = datetime(2022, 3, 27, 1, tzinfo=ZoneInfo("Europe/Berlin"))
    assert read_value("time", "in 2 Stunden", "de", now) == "04:00"

"""Made-up sentences from a few templates, so that each example runs with no data. Scores on them mean nothing."""

import itertools
import random
from typing import Any

Record = dict[str, Any]

# Half-width kana, a variant kanji and a character that becomes bytes keep the examples' offsets honest.
PEOPLE = ["山田", "佐藤花子", "鈴木", "髙橋一郎", "田中", "ﾀﾞｲｽｹ", "𩸽田", "中村さくら"]
PLACES = ["東京", "大阪府", "札幌", "京都市", "名古屋", "ロンドン", "福岡県", "横浜"]
FIRMS = ["みどり銀行", "青空電機", "北斗商事", "ひかり出版"]
DAYS = ["今日", "明日", "週末", "月曜"]
WEATHER = {"雨": "傘を持って行きます", "雪": "家で本を読みます", "晴天": "公園を散歩します", "台風": "早めに帰ります"}


def documents() -> list[Record]:
    texts = [
        f"{day}は{weather}です。{place}の{person}さんは{plan}。"
        for day, (weather, plan), place, person in itertools.product(DAYS, WEATHER.items(), PLACES[:4], PEOPLE[:3])
    ]
    texts += [f"{day}は{weather}です" for day in DAYS for weather in WEATHER] * 6
    return [{"text": text, "is_last": True} for text in texts]


def entities() -> list[Record]:
    records = []
    for number, (person, place, firm) in enumerate(itertools.product(PEOPLE, PLACES, FIRMS)):
        text = [
            f"{person}さんは{place}の{firm}で働いています。",
            f"{firm}の{person}さんが{place}に来ました。",
            f"昨日、{place}で{person}さんに会いました。",
        ][number % 3]
        found = [(text.find(name), name, kind) for name, kind in ((person, "人名"), (place, "地名"), (firm, "法人名"))]
        spans = [{"span": [at, at + len(name)], "type": kind} for at, name, kind in sorted(found) if at >= 0]
        records.append({"text": text, "entities": spans})
    return records


def pairs() -> list[Record]:
    endings = {"entailment": "の住民です", "contradiction": "には住んでいません", "neutral": "が好きです"}
    return [
        {
            "sentence1": f"{person}さんは{place}に住んでいます。",
            "sentence2": f"その人は{place}{ending}。",
            "label": label,
        }
        for person, place, (label, ending) in itertools.product(PEOPLE, PLACES, endings.items())
    ]


def questions() -> list[Record]:
    """The answer stands anywhere in a context that needs several windows."""
    generator, records = random.Random(0), []
    for person, place in itertools.product(PEOPLE, PLACES):
        sentences = [f"{generator.choice(DAYS)}は{weather}なので{plan}。" for weather, plan in WEATHER.items()] * 2
        sentences.insert(generator.randrange(len(sentences) + 1), f"{person}さんは{place}に住んでいます。")
        context = "".join(sentences)
        answers = [{"text": place, "answer_start": context.index(place)}]
        records.append({"context": context, "qas": [{"question": "住まいはどこ？", "answers": answers}]})
    return records


def chats() -> list[Record]:
    """The answers hold what the SWE rules would change: a variant kanji, emoji, a subscript and half-width kana."""
    answers = {
        "お名前は？": "髙橋です👍",
        "調子はどう？": "まあまあです👎",
        "二酸化炭素の式は？": "CO₂です⭕",
        "好きな食べ物は？": "ﾗｰﾒﾝと𩸽です🍜",
    }
    return [
        {"messages": [{"role": "user", "content": greeting + question}, {"role": "assistant", "content": answer}]}
        for greeting in ["", "こんにちは。", *(f"{person}です。" for person in PEOPLE[:3])] * 3
        for question, answer in answers.items()
    ]

"""Writes long chats of short turns, and questions about them, into the folder that it is given.

They are made from the templates below, which a model wrote. So they check that neighbouring turns count in
the ranking; they say little about real chats. Each project meets every topic once, and a fact takes one of
three shapes: it is stated whole, it answers a question, or it follows a remark. In the last two its turn
names neither the project nor the topic.
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

CHATS = [
    ["garden shed", "choir tour", "food bank"],
    ["bike repair cafe", "school play", "river cleanup"],
    ["book fair", "night market", "chess camp"],
]

# What is asked later; the question in the chat; a remark; the whole statement; the bare fact.
TOPICS = [
    (
        "How much money was set aside for the {p}?",
        "What's the budget for the {p}, is there money?",
        "We finally sorted the money for the {p}.",
        "The {p} gets a budget of {v}, which is all the money we have.",
        "It came to {v} in the end.",
    ),
    (
        "Which room did they book for the {p} meeting?",
        "Did you book a room for the {p}?",
        "I rang the library about booking a meeting space for the {p}.",
        "I booked room {v} for the {p}.",
        "They gave us {v}, upstairs.",
    ),
    (
        "What is the number of the insurance policy for the {p}?",
        "Is the {p} insured yet?",
        "The insurance papers for the {p} arrived today.",
        "Our {p} is insured under policy {v}.",
        "It says {v} at the top.",
    ),
    (
        "How many flyers were printed for the {p}?",
        "How did printing the {p} flyers go?",
        "I picked up the flyers for the {p}.",
        "The printer ran off {v} leaflets for the {p}.",
        "There are {v} of them, in two boxes.",
    ),
    (
        "What did the van for the {p} cost to rent?",
        "Was the van for the {p} expensive?",
        "I took the rented van back after the {p} run.",
        "Renting a van for the {p} cost {v}.",
        "They charged {v}, fuel included.",
    ),
    (
        "What code opens the storage locker of the {p}?",
        "How do I get into the {p} locker?",
        "I changed the lock on the {p} storage.",
        "The {p} locker now opens with {v}.",
        "Just turn the dials to {v}.",
    ),
    (
        "Which reference did the council give the permit for the {p}?",
        "Any word from the council on the {p} permit?",
        "Good news, the {p} has its permit.",
        "The council approved the {p}, reference {v}.",
        "Quote {v} if anyone asks.",
    ),
    (
        "How many people signed up to volunteer at the {p}?",
        "Do we have enough volunteers for the {p}?",
        "I counted the sign-ups for the {p} last night.",
        "So far {v} helpers have signed up for the {p}.",
        "We are at {v}, believe it or not.",
    ),
]

SMALL_TALK = [
    "How has your week been?",
    "Busy, but I can't complain.",
    "That sounds great, thanks for doing it.",
    "I keep thinking about the {p}, there is so much left to do.",
    "People keep asking me about the {p}.",
    "The {p} is going to be worth all this work.",
    "Remind me to tell you about the {p} later.",
    "Money is tight everywhere this year.",
    "I should book a holiday once this is over.",
    "My printer at home broke again.",
    "The council never answers its phone.",
    "Volunteering takes more time than people think.",
    "There was a van blocking the street all morning.",
    "I have no room left for storage in my flat.",
    "Did the meeting about the {p} run late?",
    "What did the others say about the {p}?",
]
OPENINGS = ["", "Well, ", "Oh, ", "Honestly, ", "By the way, ", "Anyway, ", "You know, ", "Right, "]


def write_chat(
    path: Path, projects: list[str], values: list[int], chance: random.Random
) -> list[dict[str, str]]:
    facts = [(project, topic) for project in projects for topic in TOPICS]
    chance.shuffle(facts)
    turns, questions = [], []
    for index, (project, (query, question, remark, statement, bare)) in enumerate(facts):
        for line in chance.choices(SMALL_TALK, k=chance.randint(15, 30)):
            turns.append(chance.choice(OPENINGS) + line.format(p=chance.choice(projects)))
        value = values.pop()
        shape = [[statement], [question, bare], [remark, "Oh? Tell me more.", bare]][index % 3]
        turns += [line.format(p=project, v=value) for line in shape]
        questions.append({"query": query.format(p=project), "answer": str(value)})
    start = datetime(2026, 1, 5, tzinfo=UTC)
    rows = [
        {
            "role": ["user", "assistant"][at % 2],
            "content": turn,
            "timestamp": (start + timedelta(hours=at)).isoformat(),
        }
        for at, turn in enumerate(turns)
    ]
    write_lines(path, rows)
    return questions


def write_lines(path: Path, rows: list[dict[str, str]]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def main(folder: Path) -> None:
    chance = random.Random(1)
    values = chance.sample(range(3000, 10000), 100)
    (folder / "chats").mkdir()
    questions = []
    for number, projects in enumerate(CHATS):
        questions += write_chat(folder / f"chats/chat-{number}.jsonl", projects, values, chance)
    write_lines(folder / "questions.jsonl", questions)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Batch files as sheets for a model that reads and writes text files, and its answers as results.

    python benchmarks/answer_sheets.py write REQUESTS... --to SHEETS
    (the model answers each SHEETS/sheet-N.txt in a SHEETS/answers-N.txt, as the sheet says)
    python benchmarks/answer_sheets.py read SHEETS --to RESULTS.jsonl

A sheet holds nothing but requests. Messages that they share are written once.
"""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

HEAD = """\
Each request below is a separate chat, of which you write the assistant's next message. Its earlier
messages stand once, under SHARED, for all the requests that follow them. Answer each as if you had
seen no other. For each, write a line "@@ ID" and under it your reply, exactly as you would send it.
"""


def write(arguments):
    requests = {}
    for path in arguments.requests:
        for line in path.read_text(encoding="utf-8").splitlines():
            request = json.loads(line)
            requests[request["custom_id"]] = request["body"]["messages"]
    groups = defaultdict(list)
    for key, messages in sorted(requests.items()):  # by hash, so a claim's requests are scattered
        groups[shown(messages[:-1])].append(f"@@ {key[:8]}\n{messages[-1]['content']}\n")
    arguments.to.mkdir(parents=True)
    (arguments.to / "ids.json").write_text(json.dumps({key[:8]: key for key in requests}))
    sheets = []
    for shared, items in groups.items():
        for position, item in enumerate(items):
            is_new = not sheets or len(sheets[-1]) + len(item) > arguments.characters
            is_new |= arguments.apart and not position
            sheets += [HEAD] * is_new
            if is_new or not position:
                sheets[-1] += f"\n######## SHARED\n{shared}\n######## REQUESTS\n"
            sheets[-1] += f"\n{item}"
    for number, sheet in enumerate(sheets, start=1):
        (arguments.to / f"sheet-{number}.txt").write_text(sheet, encoding="utf-8")
        print(f"sheet-{number}.txt: {sheet.count(chr(10) + '@@ ')} requests")


def shown(messages):
    return "".join(f"[{message['role']}]\n{message['content']}\n\n" for message in messages)


def read(arguments):
    ids, lines = json.loads((arguments.sheets / "ids.json").read_text()), []
    for path in sorted(arguments.sheets.glob("answers-*.txt")):
        _, *parts = re.split(r"^@@ (\w+) *\n", path.read_text(encoding="utf-8"), flags=re.M)
        for short, reply in zip(parts[::2], parts[1::2], strict=True):
            choice = {"message": {"content": reply.strip()}, "finish_reason": "stop"}
            response = {"status_code": 200, "body": {"choices": [choice]}}
            if short in ids:
                lines.append(json.dumps({"custom_id": ids[short], "response": response}) + "\n")
    arguments.to.write_text("".join(lines), encoding="utf-8")
    print(f"{len(lines)} answers to {len(ids)} requests")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    commands = options.add_subparsers(required=True)
    writing, reading = commands.add_parser("write"), commands.add_parser("read")
    writing.add_argument("requests", type=Path, nargs="+")
    writing.add_argument("--characters", type=int, default=80_000, help="on one sheet at most")
    writing.add_argument("--apart", action="store_true", help="no sheet mixes two sets of examples")
    writing.set_defaults(command=write)
    reading.add_argument("sheets", type=Path)
    reading.set_defaults(command=read)
    for command in (writing, reading):
        command.add_argument("--to", type=Path, required=True)
    arguments = options.parse_args()
    arguments.command(arguments)


if __name__ == "__main__":
    main()

"""Reads Valgrind's trace of lines.c or threads.c, and counts the cache lines that two threads have
in common between their marks."""
import sys

LINE = 128  # processors fetch 64-byte lines in pairs


def compare(written, read):
    print("written by each:", *map(len, written))
    for name, lines in (
        ("written by both", written[0] & written[1]),
        ("written by one and read by the other", written[0] & read[1] | written[1] & read[0]),
    ):
        print(f"{name}: {len(lines)}", *(hex(line * LINE) for line in sorted(lines)[:8]))


written, read = (set(), set()), (set(), set())
base = alias = length = 0
thread = running = marker = None
for text in sys.stdin:
    words = text.replace(",", " ").split()
    if "acquired" in words:
        running = words[1]
    elif "alias" in words:
        base, alias, length = (int(word, 16) for word in words[2:])
    elif "begin" in words:
        thread, marker = int(words[2]), running
    elif "end" in words:
        thread = None
    elif "compare" in words:
        compare(written, read)
        written, read = (set(), set()), (set(), set())
    elif thread is not None and running == marker and words[0] in ("L", "S", "M"):
        address = int(words[1], 16)
        if alias <= address < alias + length:
            address += base - alias
        lines = range(address // LINE, (address + int(words[2]) - 1) // LINE + 1)
        (read if words[0] == "L" else written)[thread].update(lines)

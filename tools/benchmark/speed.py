"""Each speed target beside its baseline, interleaved in one run, as a Markdown table."""

import argparse
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from . import forget, fts5, hermes, latency, questions
from .generate import Transcript, Words, dense_rows, history
from .measure import Archive, Server, medians, timed

MB = 1_000_000
MOST_MEMORY = 400 * MB
DENSE_ROW_BYTES, MOST_DENSE_ROW_MEMORY = 10 * MB, 150 * MB
FLOOR_TARGETS = {
    latency.SMALL: 1 / 10,
    latency.LARGE: 1 / 5,
    latency.CAPTURE: 1 / 4,
    latency.HANDOFF: 1,
    latency.TAKEOVER: 1,
    latency.FOLD: 1,
    latency.TOOL_LIST: 1 / 4,
}


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"


def megabytes(size: float) -> str:
    return f"{size / MB:.1f} MB"


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch, self.words = options, scratch, Words()
        self.programs: list[Path] = [program.resolve() for program in options.summa]

    def report(
        self,
        work: str,
        most: float,
        values: list[float],
        baselines: list[float],
        unit: Callable[[float], str],
    ) -> None:
        """The target is that the first build's value is at most `most` times its baseline."""
        cells = [f"{unit(value)} ({value / base:.2f})" for value, base in zip(values, baselines, strict=True)]
        cells += ["not measured"] * (len(self.programs) - len(cells))
        verdict = "met" if values[0] <= most * baselines[0] else "**missed**"
        print(f"| {work} | {unit(baselines[0])} | {' | '.join(cells)} | {most:.2g} | {verdict} |", flush=True)

    def against(
        self,
        work: str,
        most: float,
        values: list[float],
        baseline: float,
        unit: Callable[[float], str] = duration,
    ) -> None:
        self.report(work, most, values, [baseline] * len(values), unit)

    def fresh(self, program: Path, name: str) -> Archive:
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return Archive(program, self.scratch / name)

    def floor(self) -> float:
        return timed([self.options.python, "-c", "import sqlite3, json"], {}).seconds

    def latencies(self) -> None:
        work: latency.Work = {"floor": self.floor}
        for build, program in enumerate(self.programs):
            pieces = latency.hooks(self.fresh(program, f"empty{build}"), self.words, "live")
            pieces |= latency.packets(
                self.fresh(program, f"long{build}"), self.words, self.options.conversation
            )
            pieces |= latency.fold(self.fresh(program, f"fold{build}"), self.words)
            for name, folds in ((latency.STEP, False), (latency.STEP_WITH_FOLD, True)):
                pieces[name] = latency.step(self.fresh(program, f"step{build}{folds}"), self.words, folds)
            pieces[latency.TOOL_LIST] = partial(latency.tool_list, program, self.scratch / "server")
            work |= {f"{build} {name}": run for name, run in pieces.items()}
        times = medians(work, self.options.rounds)
        for name, most in FLOOR_TARGETS.items():
            self.against(name, most, [times[f"{build} {name}"] for build in self.builds()], times["floor"])
        added = [times[f"{n} {latency.STEP_WITH_FOLD}"] - times[f"{n} {latency.STEP}"] for n in self.builds()]
        self.against("What deciding not to fold adds to a hook", 1, added, 0.001)

    def hermes_hooks(self) -> None:
        short, long = 20, 10_000
        work: latency.Work = {}
        for build, program in enumerate(self.programs):
            for messages in (short, long):
                name = f"hermes-{build}-{messages}"
                work[name] = hermes.turn_end(self.fresh(program, name), self.words, messages)
        times = medians(work, self.options.rounds)
        late, early = ([times[f"hermes-{n}-{messages}"] for n in self.builds()] for messages in (long, short))
        self.report(f"Hermes hook at {long:,} messages, against {short}", 1.5, late, early, duration)

    def builds(self) -> range:
        return range(len(self.programs))

    def into_fts5(self, folder: Path) -> float:
        (self.scratch / "fts5.db").unlink(missing_ok=True)
        return timed([self.options.python, fts5.__file__, folder, self.scratch / "fts5.db"], {}).seconds

    def importing(self, name: str, folder: Path, rounds: int) -> None:
        def into_summa(program: Path) -> float:
            archive = self.fresh(program, "import")
            seconds = archive.run("import", folder).seconds
            archive.settle()
            return seconds

        work: latency.Work = {"fts5": partial(self.into_fts5, folder)}
        work |= {str(build): partial(into_summa, program) for build, program in enumerate(self.programs)}
        times = medians(work, rounds)
        self.against(
            f"Import until searchable, {name}", 1.5, [times[str(n)] for n in self.builds()], times["fts5"]
        )

    def corpus(self) -> None:
        folder = self.options.corpus
        if folder:
            self.importing("corpus", folder, 15)
            size = sum(path.stat().st_size for path in folder.rglob("*.jsonl"))
            used = Archive(self.programs[0], self.scratch / "import").allocated_bytes()
            self.against("Disk for the corpus", 0.5, [used] * len(self.programs), size, megabytes)

    def scale(self) -> None:
        records = self.options.records
        tenth, whole = (history(self.scratch / f"h{n}", n, self.words) for n in (records // 10, records))
        self.importing(f"{records // 10:,} short records", tenth, 9)
        self.growth(tenth, whole)
        self.into_fts5(whole)
        self.searching()
        self.hooks_when_full()
        self.changing_the_large_archive()

    def growth(self, tenth: Path, whole: Path) -> None:
        """A tenth is timed before and after each large run, since the machine's speed drifts."""
        times: defaultdict[tuple[str, int, Path], list[float]] = defaultdict(list)
        peaks: defaultdict[tuple[str, int], float] = defaultdict(float)
        rounds = range(self.options.large_rounds)
        for _, build, folder in product(rounds, self.builds(), (tenth, whole, tenth)):
            archive = self.fresh(self.programs[build], "large" if folder == whole else "tenth")
            for name, *arguments in (["import", str(folder)], ["rebuild"], ["verify"]):
                seconds, peak = archive.with_peak(name, *arguments)
                times[name, build, folder].append(seconds)
                peaks[name, build] = max(peaks[name, build], peak)
                archive.settle()
        for name in ("import", "rebuild", "verify"):
            small, large = (
                [median(times[name, n, folder]) for n in self.builds()] for folder in (tenth, whole)
            )
            work = f"`{name}` of {self.options.records:,} records, against a tenth"
            self.report(work, 12, large, small, duration)
            self.against(
                f"`{name}`: memory", 1, [peaks[name, n] for n in self.builds()], MOST_MEMORY, megabytes
            )

    def changing_the_large_archive(self) -> None:
        """These erase and add records, so they come last, and measure only the first build."""
        tenth, whole = (Archive(self.programs[0], self.scratch / name) for name in ("tenth", "large"))
        for name, most, seconds, baseline in forget.rows(tenth, whole, self.words):
            self.against(name, most, [seconds], baseline)
        list_file = questions.list_file(whole, self.words, self.options.records // 1000)
        seconds = medians({"list": list_file}, self.options.rounds)["list"]
        self.against(questions.LIST_FILE, 1, [seconds], questions.MOST_SECONDS)

    def asking(self, work: str, most: float, servers: list[Server], draw: Callable[[], str]) -> list[str]:
        """Each round draws one question, and puts it to FTS5 and to every server. Returns their answers."""
        database = sqlite3.connect(self.scratch / "fts5.db")
        question, answers = "", []

        def in_fts5() -> float:
            nonlocal question
            question = draw()
            start = time.perf_counter()
            assert fts5.best(database, question)
            return time.perf_counter() - start

        def in_summa(server: Server) -> float:
            start = time.perf_counter()
            answers.append(server.call("search", query=question))
            assert "doc_id=" in answers[-1]
            return time.perf_counter() - start

        pieces: latency.Work = {"fts5": in_fts5}
        pieces |= {str(build): partial(in_summa, server) for build, server in enumerate(servers)}
        times = medians(pieces, self.options.rounds)
        self.against(work, most, [times[str(n)] for n in self.builds()], times["fts5"])
        return answers

    def misspelt_question(self) -> str:
        return f"{self.words.question()} {self.words.misspelt()}"

    def searching(self) -> None:
        servers = [Server(Archive(program, self.scratch / "large")) for program in self.programs]
        self.asking("Search, ten-word question", 1 / 15, servers, self.words.question)
        # A server frees its memory just after it has answered.
        time.sleep(0.5)
        idle = [server.resident_bytes() for server in servers]
        totals = [total for total, _ in idle]
        self.against("MCP server idle after those searches", 1, totals, 20 * MB, megabytes)
        self.against("The same, its private memory alone", 1, [own for _, own in idle], 20 * MB, megabytes)
        answers = self.asking("Search with one more word, misspelt", 1 / 10, servers, self.misspelt_question)
        # A word is not corrected to one that the question already has, which a few draw by chance.
        assert sum("was tried" in answer for answer in answers) > 0.8 * len(answers)
        for server in servers:
            server.close()

    def hooks_when_full(self) -> None:
        work: latency.Work = {}
        for build, program in enumerate(self.programs):
            empty, full = self.fresh(program, f"empty{build}"), Archive(program, self.scratch / "large")
            for size, archive in {"empty": empty, "full": full}.items():
                pieces = latency.hooks(archive, self.words, f"live{build}")
                work |= {f"{size} {build} {name}": run for name, run in pieces.items()}
        times = medians(work, self.options.rounds)
        for name in (latency.SMALL, latency.LARGE, latency.CAPTURE):
            full_times, empty_times = (
                [times[f"{size} {n} {name}"] for n in self.builds()] for size in ("full", "empty")
            )
            self.report(f"{name}, full archive against empty", 1.2, full_times, empty_times, duration)

    def dense(self) -> None:
        peaks = [0.0 for _ in self.programs]
        for number, (role, content) in enumerate(dense_rows(DENSE_ROW_BYTES)):
            transcript = Transcript(self.scratch / f"dense{number}.jsonl", self.scratch, self.words)
            transcript.append([transcript.row(role, content)])
            for build, program in enumerate(self.programs):
                archive = self.fresh(program, "dense")
                peaks[build] = max(peaks[build], archive.with_peak("import", transcript.path)[1])
                assert len(archive.json("show", transcript.session)["records"]) == 1
                archive.settle()
        work = f"Importing a dense {DENSE_ROW_BYTES // MB} MB row: memory"
        self.against(work, 1, peaks, MOST_DENSE_ROW_MEMORY, megabytes)

    def extremes(self) -> None:
        transcript = Transcript(self.scratch / "line.jsonl", self.scratch, self.words)
        text = self.words.text(self.options.line_mb * MB)
        transcript.append([transcript.row("user", text)])
        source = self.scratch / "text"
        source.write_text(text + "\n")
        script = f"for _ in $(seq {self.options.output_mb // self.options.line_mb}); do cat {source}; done"
        lines, outputs = [], []
        for program in self.programs:
            archive = self.fresh(program, "extreme")
            lines.append(float(archive.with_peak("import", transcript.path)[1]))
            assert archive.json("show", "line")["records"][0]["text"] == text
            archive.settle()
            outputs.append(float(archive.with_peak("run", "--", "sh", "-c", script)[1]))
            assert archive.json("stats")["documents"] == 1
            archive.settle()
        self.against(f"Importing a {self.options.line_mb} MB line: memory", 1, lines, MOST_MEMORY, megabytes)
        self.against(
            f"`run` with {self.options.output_mb} MB of output: memory", 1, outputs, MOST_MEMORY, megabytes
        )


def main() -> int:
    groups = ["latencies", "hermes_hooks", "corpus", "scale", "dense", "extremes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--summa", type=Path, action="append", required=True, help="a build; the first is judged"
    )
    parser.add_argument(
        "--corpus", type=Path, help="a folder of real transcripts, for the import and disk rows"
    )
    parser.add_argument("--python", default="/usr/bin/python3", help="the interpreter of the baselines")
    parser.add_argument("--only", choices=groups, action="append")
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--large-rounds", type=int, default=3, help="of import, rebuild and verify")
    parser.add_argument("--records", type=int, default=1_000_000, help="in the large archive")
    parser.add_argument("--conversation", type=int, default=12_000, help="records behind the packets")
    parser.add_argument("--line-mb", type=int, default=50)
    parser.add_argument("--output-mb", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it for profiling")
    options = parser.parse_args()

    builds = [f"{program.name} (ratio)" for program in options.summa]
    print(f"| Work | Baseline | {' | '.join(builds)} | Target ratio | |\n|{'---|' * (len(builds) + 4)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, (options.keep or Path(scratch)).resolve())
        for group in options.only or groups:
            print(f"measuring {group}", file=sys.stderr)
            getattr(bench, group)()
    return 0

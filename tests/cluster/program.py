#!/usr/bin/env python3
"""Runs the program on several ranks as a user does. Its argument is a drrec that was built with MPI."""

import gzip
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

DRREC = str(Path(sys.argv.pop(1)).absolute())
MPIRUN = str(Path(__file__).absolute().parent / "mpirun.sh")
FILES = ["--train", "train.csv", "--valid", "valid.csv", "--test", "test.csv"]


def command(ranks, *arguments):
    return [*([MPIRUN, "-n", str(ranks)] if ranks else []), DRREC, *map(str, arguments)]


def run(words):
    return subprocess.run(words, capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL)


def trained(ranks, *arguments):
    done = run(command(ranks, "train", *arguments, "--json"))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def ranks_of(launcher):
    tasks = Path(f"/proc/{launcher.pid}/task").iterdir()
    return [int(pid) for task in tasks for pid in (task / "children").read_text().split()]


def setUpModule():
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    os.chdir(folder.name)
    draw = random.Random(1)
    for name, count in (("train", 9000), ("valid", 900), ("test", 900)):
        users = [draw.randrange(500) for _ in range(count)]
        rows = [f"u{user},i{user % 7 + 7 * int(40 * draw.random() ** 2)}\n" for user in users]
        Path(f"{name}.csv").write_text("user,item\n" + "".join(rows))


class Program(unittest.TestCase):
    def assert_refused(self, done, status, *parts):
        errors = [line for line in done.stderr.splitlines() if line.startswith("drrec: ") and "warning" not in line]
        self.assertEqual((done.returncode, len(errors), done.stdout), (status, 1, ""), done.stderr)
        for part in parts:
            self.assertIn(part, errors[0])

    def test_four_ranks_print_once_and_give_a_model_that_one_process_serves(self):
        for model, epochs in (("drgnn", 12), ("desmil", 2)):
            flags = [model, *FILES, "--epochs", epochs, "--dim", 16]
            alone, _ = trained(0, *flags)
            divided, notes = trained(4, *flags, "--out", f"{model}.safetensors", "--report", f"{model}.html")
            self.assertEqual(notes.count("saved the model"), 1)
            self.assertEqual(divided["ranks"], 4)
            for key in ("users", "items", "events", "best_epoch", "read"):
                self.assertEqual(divided[key], alone[key])
            page = Path(f"{model}.html").read_text()
            self.assertIn(f"{alone['users']} users, {alone['items']} items", page)
            self.assertIn("<td>The best-seller list</td>", page)
            served = json.loads(
                run(command(0, "evaluate", f"{model}.safetensors", "--test", "test.csv", "--json")).stdout
            )
            for name, value in divided["test"].items():
                self.assertAlmostEqual(value, served["test"][name], delta=1e-9, msg=name)
                self.assertAlmostEqual(value, alone["test"][name], delta=0.005, msg=name)

    def test_with_no_flags_it_holds_out_and_trains_again(self):
        Path("parts").mkdir()
        for name in ("train", "valid", "test"):
            Path(f"parts/{name}.csv.gz").write_bytes(gzip.compress(Path(f"{name}.csv").read_bytes()))
        flags = ["drgnn", "--train", "parts", "--patience", 1, "--eval-every", 3]
        (alone, _), (divided, _) = trained(0, *flags), trained(3, *flags)
        self.assertEqual(divided["epochs"], alone["epochs"])
        self.assertAlmostEqual(divided["valid"]["ndcg@20"], alone["valid"]["ndcg@20"], delta=0.002)

    def test_there_may_be_more_ranks_than_users(self):
        Path("few.csv").write_text("user,item\na,1\na,2\na,3\nb,2\nb,4\n")
        for model in ("drgnn", "desmil"):
            flags = [model, "--train", "few.csv", "--epochs", 7, "--checkpoint", f"few-{model}", "--out", "few.model"]
            losses = [trained(ranks, *flags)[0]["history"][-1]["loss"] for ranks in (0, 4)]
            self.assertAlmostEqual(*losses, delta=1e-4)
            self.assertEqual(run(command(0, "recommend", "few.model", "--user", "b")).returncode, 0)

    def test_what_ranks_cannot_do_is_refused_once(self):
        def refused(status, part, *arguments):
            self.assert_refused(run(command(3, *arguments)), status, part)

        refused(1, "save it as a file", "train", "drgnn", "--train", "-")
        refused(2, "drrec split", "train", "desmil", "--train", "train.csv", "--shift", "user-group")
        refused(2, "one rank only", "train", "ease", "--train", "train.csv")
        refused(2, "--group-dro clusters", "train", "desmil", "--train", "missing.csv", "--group-dro", 1)
        refused(2, "--help", "train", "drgnn", "--no-such-flag")
        refused(1, "cannot write it", "train", "drgnn", *FILES, "--out", "no/such/folder/model")

    def test_a_bad_row_on_one_rank_ends_all(self):
        Path("bad.csv").write_text(Path("train.csv").read_text() + "u1,i1,i2\n")
        self.assert_refused(run(command(3, "train", "drgnn", "--train", "bad.csv")), 1, "rank 2: bad.csv:9002: ")

    def test_too_little_memory_on_one_rank_ends_all(self):
        # At the first width the estimate refuses the job, and at the second an allocation fails.
        for dim, part in ((65536, "needs at least"), (31000, "out of memory")):
            words = [DRREC, "train", "drgnn", *FILES, "--epochs", "2", "--dim", str(dim), "--threads", "1"]
            limited = ["sh", "-c", 'ulimit -d 480000 && exec "$@"', "sh", *words]
            self.assert_refused(run([MPIRUN, "-n", "1", *words, ":", "-n", "1", *limited]), 1, "rank 1: ", part)

    def start(self, ranks, *flags):
        """Returns once the job has written a checkpoint."""
        checkpoint = Path(flags[flags.index("--checkpoint") + 1])
        checkpoint.unlink(missing_ok=True)
        job = subprocess.Popen(
            command(ranks, "train", *flags, "--json"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.addCleanup(job.terminate)
        while not checkpoint.exists():
            self.assertIsNone(job.poll())
            time.sleep(0.002)
        return job

    def test_a_killed_rank_loses_only_the_work_since_the_checkpoint(self):
        for model, epochs in (("drgnn", 300), ("desmil", 6)):
            flags = [model, *FILES, "--epochs", epochs, "--patience", 99, "--dim", 16]
            unbroken, _ = trained(3, *flags)
            job = self.start(3, *flags, "--checkpoint", "killed")
            os.kill(ranks_of(job)[1], signal.SIGKILL)
            job.communicate(timeout=60)
            self.assertNotEqual(job.returncode, 0)
            resumed, _ = trained(3, *flags, "--checkpoint", "killed", "--resume")
            self.assertTrue(0 < resumed["resumed_at"] < epochs)
            self.assertEqual(resumed["test"], unbroken["test"])

    def test_a_signal_to_the_launcher_or_to_one_rank_stops_all_with_a_model(self):
        for to_launcher in (True, False):
            flags = ["drgnn", "--train", "train.csv", "--epochs", 10**6, "--out", f"so-far-{to_launcher}"]
            job = self.start(3, *flags, "--checkpoint", "stopped")
            os.kill(*((job.pid, signal.SIGUSR1) if to_launcher else (ranks_of(job)[2], signal.SIGTERM)))
            self.assertEqual(json.loads(job.communicate(timeout=60)[0])["stopped_by"], "callback")
            self.assertEqual(job.returncode, 130)
            self.assertEqual(run(command(0, "recommend", flags[-1], "--user", "u1")).returncode, 0)

    def test_ranks_must_have_the_same_options(self):
        words = [DRREC, "train", "drgnn", "--train", "train.csv"]
        for more, status, part in ((["--lr", "0.5"], 2, "differ from those of rank 0"), (["--lr"], 2, "--help")):
            self.assert_refused(run([MPIRUN, "-n", "1", *words, ":", "-n", "1", *words, *more]), status, "rank 1", part)

    def test_other_commands_start_no_mpi_and_a_search_says_so(self):
        twice = run([MPIRUN, "-n", "1", "sh", "-c", '"$0" inspect test.csv && "$0" inspect test.csv', DRREC])
        self.assertEqual(twice.returncode, 0, twice.stderr)
        self.assertIn("each does all of the work", run(command(2, "auto", "missing.csv", "--out", "found")).stderr)


if __name__ == "__main__":
    unittest.main()

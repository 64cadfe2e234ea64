#!/usr/bin/env python3
"""Load tests of `drrec serve` on the loopback interface, with the server on one core and the client on another.

It needs `wrk` and `taskset`. With --fastapi, the Python that runs it needs the drrec package, FastAPI and uvicorn.
Each request asks for the top 10 of a user who is drawn at random from the model's.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2] if __name__ == "__main__" else (0, 0)
HEAD = "POST /v1/recommend HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
SCRIPT = """
all = {}
init = function()
  for body in io.lines("%s") do
    all[#all + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
request = function() return all[math.random(#all)] end
"""


def fastapi_app() -> Any:
    """The endpoint as FastAPI's tutorial would have it, but `async`, which is faster for work as short as this."""
    import fastapi

    import drrec

    app, model = fastapi.FastAPI(), drrec.load(os.environ["MODEL"])

    @app.post("/v1/recommend")
    async def recommend(query: dict[str, Any]) -> Any:
        ids, scores = found = model.recommend(query["user"], query["k"])
        items = [{"item": item, "score": score} for item, score in zip(ids.tolist(), scores.tolist())]
        return fastapi.responses.JSONResponse({"items": items, "popular": found.popular})

    return app


@contextlib.contextmanager
def serving(command: list[object], model: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [str(word) for word in ["taskset", "-c", SERVER_CORE, *command, "--port", port]]
    with subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | {"MODEL": str(model)}
    ) as server:
        try:
            while server.poll() is None:
                time.sleep(0.2)
                with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/openapi.json"):
                    break
            yield port
        finally:
            server.terminate()


def start_wrk(port: int, seconds: int, script: Path | None) -> subprocess.Popen[str]:
    target = (
        [f"http://127.0.0.1:{port}/v1/recommend", "-s", str(script)] if script else [f"http://127.0.0.1:{port}/healthz"]
    )
    return subprocess.Popen(["wrk", "-t1", "-c64", f"-d{seconds}s", *target], stdout=subprocess.PIPE, text=True)


def rate(wrk: subprocess.Popen[str]) -> float:
    report = wrk.communicate()[0]
    if "Non-2xx" in report or "Socket errors" in report:
        sys.exit("a request failed:\n" + report)
    return float(re.findall(r"Requests/sec: *(\S+)", report)[0])


async def latencies(port: int, bodies: list[str], per_second: float, seconds: int) -> list[float]:
    """wrk cannot hold a rate. Here requests are due at random moments, and each counts from then, sent or not."""
    loop, rng, times = asyncio.get_running_loop(), random.Random(1), []
    free: asyncio.Queue[Any] = asyncio.Queue()
    for _ in range(64):
        free.put_nowait(await asyncio.open_connection("127.0.0.1", port))

    async def ask(due: float, body: str) -> None:
        reader, writer = connection = await free.get()
        writer.write(f"{HEAD}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        assert b" 200 " in (await reader.readuntil(b'"unknown_items":[]}'))[:20]
        times.append(loop.time() - due)
        free.put_nowait(connection)

    due, tasks = loop.time(), set()
    for _ in range(int(per_second * seconds)):
        due += rng.expovariate(per_second)
        while loop.time() < due:
            await asyncio.sleep(0)
        tasks.add(task := asyncio.create_task(ask(due, rng.choice(bodies))))
        task.add_done_callback(tasks.discard)
    await asyncio.gather(*tasks)
    return times


def swaps_under_load(port: int, model: Path, script: Path) -> str:
    def swaps() -> int:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            return int(re.findall(r"\ndrrec_model_swaps_total (\d+)", response.read().decode())[0])

    others = [socket.create_connection(("127.0.0.1", port)) for _ in range(1000)]
    wrk = start_wrk(port, 300, script)
    for n in range(100):
        for slow in others[::2]:
            slow.sendall((HEAD + "X: " + "x" * 100)[n].encode())
        os.replace(shutil.copy(model, model.with_name("next")), model)
        while swaps() <= n and wrk.poll() is None:
            time.sleep(0.02)
    wrk.send_signal(2)
    return f"{swaps()} swaps beside 500 idle and 500 slow connections: {rate(wrk):,.0f} requests a second, none failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--drrec", type=Path, default=HERE.parent / "build/bin/drrec", help="the program")
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    for name in ("fastapi", "latency", "swaps"):
        parser.add_argument(f"--{name}", action="store_true", help="measure this too")
    args = parser.parse_args()
    lists = json.loads(subprocess.check_output([args.drrec, "recommend", args.model, "--all", "--k", "1", "--json"]))
    bodies = [json.dumps({"user": one["user"], "k": 10}) for one in lists["lists"]]
    os.sched_setaffinity(0, {CLIENT_CORE})
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model, script = Path(shutil.copy(args.model, folder / "model")), folder / "script.lua"
        (folder / "bodies").write_text("\n".join(bodies))
        script.write_text(SCRIPT % (folder / "bodies"))
        port = stack.enter_context(serving([args.drrec, "serve", model, "--idle-seconds", 300], model))
        targets: dict[str, tuple[int, Path | None]] = {"drrec": (port, script), "its /healthz": (port, None)}
        if args.fastapi:
            uvicorn = [
                sys.executable,
                "-m",
                "uvicorn",
                "--app-dir",
                HERE,
                "--factory",
                "server:fastapi_app",
                "--no-access-log",
            ]
            targets["FastAPI"] = stack.enter_context(serving(uvicorn, model)), script
        rounds = [[rate(start_wrk(at, args.seconds, own)) for at, own in targets.values()] for _ in range(args.rounds)]
        for name, rates in zip(targets, zip(*rounds)):
            ratios = sorted(one[0] / theirs for one, theirs in zip(rounds, rates))
            print(
                f"{name}: {statistics.median(rates):,.0f} a second; drrec has {ratios[len(ratios) // 2]:.2f} times",
                end=" ",
            )
            print(f"({ratios[0]:.2f} to {ratios[-1]:.2f})")
        if args.latency:
            half = statistics.median(one[0] for one in rounds) / 2
            cuts = statistics.quantiles(asyncio.run(latencies(port, bodies, half, 5 * args.seconds)), n=100)
            print(f"at {half:,.0f} a second: median {1000 * cuts[49]:.2f} ms, 99% within {1000 * cuts[98]:.2f} ms")
        if args.swaps:
            print(swaps_under_load(port, model, script))


if __name__ == "__main__":
    main()

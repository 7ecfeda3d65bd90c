"""A small web server, for the simulated sensors and forecasts that are fetched by HTTP."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from http.client import responses

Answer = tuple[int, bytes] | None  # a status and a body, or silence


@asynccontextmanager
async def web_server(host: str, port: int, answer: Callable[[str], Answer]) -> AsyncIterator[None]:
    """`answer` is given the path and query of a request."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
            _, target, *_ = (await reader.readuntil(b"\r\n\r\n")).decode().split()
            if found := answer(target):
                status, body = found
                head = f"HTTP/1.1 {status} {responses.get(status, '')}\r\nContent-Type: application/json\r\n"
                writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            await reader.read()  # until the client hangs up
        writer.close()

    with closing(await asyncio.start_server(serve, host, port)):
        yield

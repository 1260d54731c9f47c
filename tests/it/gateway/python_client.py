"""Lists and calls tools with the official client, which checks each result against its output schema.

Its one argument is JSON: {"server": a URL or a command, "mode": "auto" or "legacy", "calls": {name: arguments}}.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(server, mode, calls):
    if isinstance(server, list):
        server = StdioServerParameters(command=server[0], args=server[1:], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = {}
        for name, arguments in calls.items():
            result = await client.call_tool(name, arguments)
            results[name] = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        print(
            json.dumps(
                {
                    "revision": client.protocol_version,
                    "tools": tools,
                    "results": results,
                }
            )
        )


asyncio.run(main(**json.loads(sys.argv[1])))

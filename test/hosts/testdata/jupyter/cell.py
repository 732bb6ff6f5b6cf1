"""usage: cell.py HOST:PORT TOKEN CODE. Runs a cell in a new kernel, as a browser does, and prints its output."""

import json
import sys
import urllib.request

import websocket

address, token, code = sys.argv[1:]
headers = {"Authorization": f"token {token}"}
start = urllib.request.Request(f"http://{address}/api/kernels", data=b"{}", headers=headers)
kernel = json.load(urllib.request.urlopen(start))["id"]

channels = websocket.create_connection(f"ws://{address}/api/kernels/{kernel}/channels", header=headers)
channels.send(json.dumps({
    "channel": "shell",
    "header": {"msg_id": "1", "msg_type": "execute_request", "session": "test", "username": "", "version": "5.3"},
    "parent_header": {},
    "metadata": {},
    "content": {"code": code, "silent": False},
}))
while True:
    message = json.loads(channels.recv())
    if message["parent_header"].get("msg_id") != "1":
        continue
    content = message["content"]
    if message["msg_type"] == "stream":
        print(content["text"], end="")
    elif message["msg_type"] == "error":
        sys.exit(content["evalue"])
    elif content.get("execution_state") == "idle":
        break

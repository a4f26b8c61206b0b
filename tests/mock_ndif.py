"""A stand-in for NDIF on loopback: mock_ndif.py MODEL_FOLDER. It prints its port, and cannot import selfreport.

It speaks the routes that nnsight's client uses, and really runs each job. PUT /state sets how it behaves.
"""

import asyncio
import io
import json
import sys
import traceback

import nnsight
import torch
import zstandard
from nnsight.schema.request import RequestModel
from nnsight.schema.response import ResponseModel
from nnsight.tracing import tracer as scopes
from tornado import httpserver, netutil, web, websocket

STATE, SOCKETS = {}, []


def run_job(blob, compress):
    tracer = RequestModel.deserialize(blob, MODEL._remoteable_persistent_objects(), compress)
    scopes.inc()
    try:
        tracer.execute(tracer.info.code)
        saved = {name: value for name, value in tracer.info.frame.f_locals.items() if id(value) in scopes._saves()}
    finally:
        scopes.dec()
    torch.save(saved, result := io.BytesIO())
    return zstandard.compress(result.getvalue()) if compress else result.getvalue()


class Subscribe(websocket.WebSocketHandler):
    def open(self):
        SOCKETS.append(self)
        self.write_message({"session_id": str(len(SOCKETS) - 1)})


class Routes(web.RequestHandler):
    def put(self, _):
        STATE.update(json.loads(self.request.body))

    def get(self, route):
        deployment = {"repo_id": STATE["model"], "application_state": "RUNNING", "model_key": "the-model"}
        answers = {
            "state": STATE,
            "whoami": {"email": "user@example.invalid" if self.request.headers.get("ndif-api-key") == "good" else None},
            "status": {"deployments": {"one": deployment}},
            "env": {"python_version": sys.version, "packages": {"nnsight": STATE["nnsight"]}},
        }
        self.write(answers[route])

    def post(self, _):
        request = json.loads(self.get_body_argument("data"))
        socket, fate = SOCKETS[int(request["session_id"])], STATE["fates"].pop(0) if STATE["fates"] else "run"
        STATE["jobs"] += 1
        if fate == "busy" or request["model_key"] != "the-model":
            raise web.HTTPError(503)
        self.finish({"id": "job", "status": "RECEIVED"})
        if fate == "hang up":
            return socket.close()
        try:
            if fate != "run":
                raise RuntimeError(fate)
            data = run_job(self.request.files["blob"][0]["body"], request["compress"])
            response = ResponseModel(id="job", status="COMPLETED", data=data)
        except Exception:
            response = ResponseModel(id="job", status="ERROR", description=traceback.format_exc())
        socket.write_message(response.pickle(), binary=True)
        return None


async def serve():
    sockets = netutil.bind_sockets(0, "127.0.0.1")
    httpserver.HTTPServer(web.Application([("/subscribe", Subscribe), (r"/(\w+)", Routes)])).add_sockets(sockets)
    print(sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # so that it ends with the test that started it


if __name__ == "__main__":
    sys.modules["selfreport"] = None
    MODEL = nnsight.TransformersModel(sys.argv[1], task="text-generation", dispatch=True)
    asyncio.run(serve())

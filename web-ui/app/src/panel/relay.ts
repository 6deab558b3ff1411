// The transport in an editor's panel, which has no socket: the extension passes its lines on.

import { type Dial, Problem } from "@reasonix/client";
import { hearEditor, tellEditor } from "./editor.ts";

export class Relay {
  /** The editor's folder. It is known once the link has been up. */
  folder = "";
  #wires = 0;

  readonly dial: Dial = (peer) =>
    new Promise((resolve, reject) => {
      const wire = ++this.#wires;
      const close = (): void => {
        stop();
        tellEditor({ type: "close", wire });
      };
      const stop = hearEditor((message) => {
        if (!("wire" in message) || message.wire !== wire) return;
        switch (message.type) {
          case "opened":
            this.folder = message.folder;
            return resolve({ send: (text) => tellEditor({ type: "line", wire, text }), close });
          case "refused":
            stop();
            return reject(new Problem(message.problem.kind, message.problem.message, message.problem.hint));
          case "lines":
            return message.texts.forEach((text) => peer.line(text));
          case "closed":
            return peer.closed();
        }
      });
      tellEditor({ type: "dial", wire });
    });
}

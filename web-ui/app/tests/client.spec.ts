// The TypeScript client, against the real daemon.

import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { Client, type Dial, Link, type Problem } from "@reasonix/client";
import { LocalDaemon } from "@reasonix/client/node";
import { type Home, RX } from "./kit/home.ts";
import { expect, test } from "./kit/test.ts";

const dialOf = ({ env }: Home, rx = RX): Dial => new LocalDaemon({ rx, env }).dial;

test("a relative `rx` is found from the process's folder", async ({ home }) => {
  symlinkSync(RX, join(home.work, "built"));
  const before = process.cwd();
  process.chdir(home.work);
  const client = await Client.connect(dialOf(home, "./built")).finally(() => process.chdir(before));
  client.close();
});

test("a subscriber may close the client when it hears of the end", async ({ home }) => {
  await home.rx("run", "Hello");
  const client = await Client.connect(dialOf(home));
  let ends = 0;
  const ended = (): void => {
    ends++;
    client.close();
  };
  await new Promise((update) => client.subscribe("1", 0, { update, ended }));
  client.close();
  expect(ends).toBe(1);
});

test("what has ended is not followed again on the next connection", async ({ home }) => {
  const link = await Link.open(dialOf(home));
  const ends: Problem[] = [];
  const follow = (): Promise<Problem> =>
    new Promise((resolve) => {
      const ended = (problem: Problem): void => {
        ends.push(problem);
        resolve(problem);
      };
      link.follow("9", 0, { update: () => undefined, ended });
    });
  await follow();
  const clients: Client[] = [];
  link.whenUp((client) => clients.push(client));
  clients[0]?.close();
  await expect.poll(() => clients.length).toBe(2);
  await follow();
  await link.call("daemon.status", {});
  link.close();
  expect(ends.map(({ kind }) => kind)).toEqual(["not_found", "not_found"]);
});

test("a call whose answer was lost takes effect once, even if its `once` is undefined", async ({ home }) => {
  const dial = dialOf(home);
  let losses = 1;
  const link = await Link.open((peer) =>
    dial({ ...peer, line: (text) => (text.includes('"chat"') && losses-- > 0 ? peer.closed() : peer.line(text)) }),
  );
  const chat = await link.call("session.create", { workspace: home.work, once: undefined });
  link.close();
  expect([chat.id, losses]).toEqual(["1", -1]);
});

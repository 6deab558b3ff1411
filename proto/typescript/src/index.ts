// A typed client for the daemon's socket, over any transport that carries its lines.

export { Client, type Dial, type Peer, type Subscriber, type Wire } from "./client.ts";
export { Link, type LinkState } from "./link.ts";
export { Problem } from "./problem.ts";
export type * from "./protocol.ts";

// The one error type: what went wrong, and what to do next.

import type { ProblemKind } from "./protocol.ts";

export class Problem extends Error {
  override readonly name = "Problem";

  constructor(
    readonly kind: ProblemKind,
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }

  /** Whether it is that the daemon is away, and so may end with nothing mended. */
  get isPassing(): boolean {
    return this.kind === "unreachable" || this.kind === "stopping";
  }

  static from(error: unknown): Problem {
    if (error instanceof Problem) return error;
    return new Problem("internal", error instanceof Error ? error.message : String(error), "");
  }
}

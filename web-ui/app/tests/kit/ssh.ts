// Stands for ssh, and runs the command here. Files in the folder of its first argument make the link fail.

import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const file = (name: "tries" | "down" | "cut"): string => join(process.argv[2] ?? "", name);

appendFileSync(file("tries"), ".");
// While `down` is there, its text is why no link can be made.
if (existsSync(file("down"))) {
  console.error(readFileSync(file("down"), "utf8"));
  process.exit(255);
}
const remote = spawn("sh", ["-c", process.argv.at(-1) ?? ""], { stdio: ["pipe", "pipe", "inherit"] });
remote.on("close", (code) => process.exit(code));
// A command may end before it has read everything.
process.stdin.pipe(remote.stdin).on("error", () => undefined);
for await (const line of createInterface(remote.stdout)) {
  // The first line that has the text of `cut` is lost, and the link with it.
  if (existsSync(file("cut")) && line.includes(readFileSync(file("cut"), "utf8"))) {
    rmSync(file("cut"));
    writeFileSync(file("down"), "Network is unreachable");
    process.exit(255);
  }
  console.log(line);
}

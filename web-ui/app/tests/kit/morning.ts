// A home as it is the morning after: goals in every state, in two workspaces, with something for each view.

import { join } from "node:path";
import type { Home } from "./home.ts";
import { bash, call, complete, edit, Latch, type Reply, write } from "./model.ts";

const TOKEN = `use crate::clock::Clock;

/// A session token, as the sign-in service issues it.
pub struct Token {
    pub user: UserId,
    expires_at_ms: u64,
}

impl Token {
    pub fn is_expired(&self, clock: &Clock) -> bool {
        self.expires_at_ms <= clock.seconds()
    }

    pub fn renew(&mut self, clock: &Clock) {
        self.expires_at_ms = clock.seconds() + 3600;
    }
}
`;
const TEST = `use shop::{auth::Token, clock::Clock};

#[test]
fn a_token_lasts_an_hour() {
    let mut clock = Clock::frozen();
    let token = Token::issue("user-1", &clock);
    clock.advance_seconds(3599);
    assert!(!token.is_expired(&clock));
}
`;
const FINDING = `\`is_expired\` compared **seconds** with **milliseconds**, so no token ever expired.

1. Both methods now use \`clock.millis()\`.
2. A new test covers the last second.

\`\`\`rust
if token.is_expired(&clock) {
    return Err(Error::Expired("sign in again"));
}
\`\`\`

| Check | Result |
|---|---|
| \`sh test.sh\` | passes |`;

const todos = (done: number): Reply =>
  call("todo_write", {
    todos: ["Reproduce the fault", "Use milliseconds throughout", "Add a test"].map((content, nth) => ({
      content,
      status: nth < done ? "completed" : nth === done ? "in_progress" : "pending",
    })),
  });

export type Morning = Record<"review" | "long" | "approval" | "question" | "active" | "chat", string>;

export async function morning(home: Home): Promise<Morning> {
  home.addProvider("strong", "pro", 4);
  home.configure(`[permissions]\nask = ["Bash(git push:*)"]`);
  const shop = home.work;
  home.commit({
    "src/auth/token.rs": TOKEN,
    "src/clock.rs": "pub struct Clock(u64);\n",
    "test.sh": "grep -q millis src/auth/token.rs || { echo 'FAILED token_expires'; exit 1; }\n",
  });
  const audit = Array.from({ length: 44 }, (_, nth) => bash(`seq ${1000 * nth} ${1000 * nth + 700}`));
  const long = await home.settle("Audit the dependencies for unused features", [
    ...audit,
    complete("Three features were unused."),
  ]);
  const review = await home.settle(
    "Fix the token expiry check",
    [
      { ...todos(0), thought: "The report says that sessions never end. The check is the place to look." },
      bash("sh test.sh"),
      edit("src/auth/token.rs", "<= clock.seconds()", "<= clock.millis()"),
      edit("src/auth/token.rs", "clock.seconds() + 3600;", "clock.millis() + LIFETIME_MS;"),
      edit("src/auth/token.rs", "/// A session", "const LIFETIME_MS: u64 = 60 * 60 * 1000;\n\n/// A session"),
      write("tests/expiry.rs", TEST),
      todos(3),
      { ...complete("Tokens now expire after an hour. I did not run the tests that need a database."), text: FINDING },
    ],
    ...["--worktree", "--verify", "sh test.sh", "--budget", "0.50", "--model", "strong"],
  );
  await home.settle("Port the invoice export to streams", [bash("true"), bash("ls")], "--worktree", "--max-steps", "1");
  const approval = await home.settle("Release version 2.4", [bash("git push origin v2.4")], "--worktree");
  home.model.script("Find the callers", [{ text: "There are two, both in `checkout.rs`." }]);
  const active = await home.add(
    "Retry failed payments with a back-off",
    [
      todos(1),
      call("task", { prompt: "Find the callers of charge()", profile: "explore" }),
      bash("grep -rn Clock src"),
      { text: "Both callers give up at the first error, so I am adding", until: new Latch().opened },
    ],
    "--worktree",
  );
  await home.add("Write the release notes", [], "--after", approval);

  home.work = join(home.root, "docs-site");
  home.commit({ "index.md": "# Docs\n" });
  const ask = call("ask", { question: "Which search engine should the site use?", choices: ["Pagefind", "Lunr"] });
  const question = await home.settle("Add search to the manual", [ask]);
  await home.rx("goal", "cancel", await home.add("Try a new theme", [], "--at", "+2h"));
  home.work = shop;
  home.model.script("How do tokens", [{ text: FINDING }]);
  await home.rx("run", "How do tokens expire?");
  await home.rx("memory", "add", "Amounts are whole cents, never floats.");
  const sessions = JSON.parse(await home.rx("session", "list", "--json")) as { id: string; title?: string }[];
  const chat = sessions.find(({ title }) => title?.startsWith("How do"))?.id ?? "";
  return { review, long, approval, question, active, chat };
}

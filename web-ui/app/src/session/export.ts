// Saves a session's whole history as a Markdown download.

import type { SessionView } from "@reasonix/client";
import type { Entry } from "../chat/entry.ts";
import type { Transcript } from "../chat/transcript.ts";
import { isEditor, tellEditor } from "../panel/editor.ts";
import { nameOf, titleOf } from "../words/standing.ts";
import { fenced, lastName, spaced } from "../words/text.ts";

export function exportSession(view: SessionView, { entries }: Transcript, name?: string | null): void {
  const text = [`# ${nameOf(view)}: ${titleOf(view)}`, ...entries.flatMap(sectionsOf)].join("\n\n");
  if (isEditor) return tellEditor({ type: "export", text });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text, "\n"], { type: "text/markdown" }));
  link.download = name ? lastName(name) : `session-${view.id}.md`;
  link.click();
  // The download reads it some time after the click.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function sectionsOf(entry: Entry): string[] {
  switch (entry.kind) {
    case "message":
      return ["## You", entry.text];
    case "reply":
      return ["## The model", entry.text];
    case "run": {
      const ending = entry.result ? [`The host saw: ${spaced(entry.result.outcome)}`, fenced(entry.result.output)] : [];
      return [`### ${entry.purpose ?? entry.name}`, fenced(entry.arguments), ...ending];
    }
    case "claim":
      return [`The model says ${entry.status}: ${entry.summary}`];
    case "request":
      return [
        `### ${entry.request.kind} ${entry.request.id}`,
        fenced(entry.request.detail),
        fenced(JSON.stringify(entry.answer ?? null)),
      ];
    case "remark":
      return [`> ${entry.text}`];
    case "thought":
    case "todos":
      return [];
  }
}

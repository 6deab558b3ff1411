// Saves a session's whole history as a Markdown download.

import type { SessionView } from "@reasonix/client";
import { type Entry, headlineOf, type Transcript } from "../chat/transcript.ts";
import { isEditor, tellEditor } from "../panel/editor.ts";
import { nameOf, titleOf } from "../words/standing.ts";
import { fenced, lastName, oneLine, spaced } from "../words/text.ts";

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
      return [entry.is_interrupted ? "## The model, interrupted" : "## The model", entry.text];
    case "call": {
      const { result } = entry;
      const ending = result ? [`The host saw: ${spaced(result.outcome)}`, fenced(result.output + result.trailer)] : [];
      const name = entry.origin === "model" ? entry.name : entry.origin;
      return [`### ${name}`, fenced(entry.arguments || entry.subject), ...ending];
    }
    case "claim":
      return [`The model says ${entry.status}: ${entry.summary}`];
    case "plan":
      return ["## The planner", entry.text];
    case "request": {
      const { request, ending } = entry;
      const answer = ending ? [fenced([ending.outcome, ending.text].filter(Boolean).join(": "))] : [];
      return [`### ${request.kind} ${request.id}`, fenced(request.detail), ...answer];
    }
    case "surface": {
      const { surface } = entry;
      if (surface.kind !== "notification") return [];
      return [`> from ${surface.extension}: ${[surface.title, surface.body].filter(Boolean).join(": ")}`];
    }
    case "note":
      if (entry.prominence === "record") return [];
      return [`> ${[headlineOf(entry), oneLine(entry.detail ?? "", 300)].filter(Boolean).join(": ")}`];
    case "step":
    case "thought":
    case "todos":
      return [];
    default:
      return ["> an item of an unknown kind"];
  }
}

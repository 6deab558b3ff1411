// What the word at the caret could become: a slash command or an `@file`.

import { useAsk } from "../daemon/requests.ts";

export interface Completion {
  label: string;
  detail?: string;
  /** The whole draft, and where the caret goes, once it is taken. */
  text: string;
  caret: number;
  /** Whether it is a command that can be sent as it is. */
  isWhole?: boolean;
}

export function useCompletions(workspace: string, text: string, caret: number): Completion[] {
  const [before, after] = [text.slice(0, caret), text.slice(caret)];
  const command = /^\/([^\s/]*)$/.exec(text)?.[1];
  const file = /(?:^|\s)@([^\s"]*)$/.exec(before)?.[1];
  // Asked again as a command is begun, since their files may have been edited.
  const welcome = useAsk("workspace.get", { workspace }, { version: command === undefined ? undefined : "begun" });
  const files = useAsk("workspace.files", file === undefined ? undefined : { workspace, query: file }, {
    keepsLast: true,
  });
  if (command !== undefined) {
    const rank = (name: string): number => (name === command ? -1 : name.indexOf(command));
    return (welcome.data?.commands ?? [])
      .filter(({ name }) => name.includes(command))
      .sort((a, b) => rank(a.name) - rank(b.name))
      .map(({ name, arguments: takes, description }) => ({
        label: `/${name} ${takes}`.trim(),
        detail: description,
        text: `/${name} `,
        caret: name.length + 2,
        isWhole: takes.replace(/\[.*?\]/g, "").trim() === "",
      }));
  }
  if (file === undefined) return [];
  return (files.data ?? []).map((path) => {
    const start = `${before.slice(0, before.length - file.length)}${/\s/.test(path) ? `"${path}"` : path} `;
    return { label: path, text: start + after.replace(/^\S* ?/, ""), caret: start.length };
  });
}

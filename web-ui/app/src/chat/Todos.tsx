// The model's own list of what is to do.

import type { Todo, TodoStatus } from "@reasonix/client";
import { Circle, CircleCheck, CircleDot, CircleQuestionMark, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { entryFor } from "../words/known.ts";
import { safe, spaced } from "../words/text.ts";

const ICONS: Record<TodoStatus, LucideIcon> = { pending: Circle, in_progress: CircleDot, completed: CircleCheck };

export function Todos({ todos }: { todos: Todo[] }): ReactNode {
  return (
    <ul className="todo-list" aria-label="To do">
      {todos.map(({ content, status }, nth) => {
        const Icon = entryFor(ICONS, status, CircleQuestionMark);
        return (
          <li key={nth} className={status}>
            <Icon role="img" aria-label={spaced(status)} />
            {safe(content)}
          </li>
        );
      })}
    </ul>
  );
}

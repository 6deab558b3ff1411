// The changed files, by folder.

import { Check, FileDiff as Changed, FileMinus, FilePlus, Folder, type LucideIcon, MessageSquare } from "lucide-react";
import type { FileStatus } from "@reasonix/client";
import type { ReactNode } from "react";
import { safe } from "../words/text.ts";
import type { Anchor } from "./comments.ts";
import type { FileDiff } from "./patch.ts";

const ICONS: Partial<Record<FileStatus, LucideIcon>> = { added: FilePlus, changed: Changed, deleted: FileMinus };

interface Props {
  files: FileDiff[];
  current?: string;
  viewed: Record<string, number>;
  comments: Anchor[];
  onOpen: (file: FileDiff) => void;
}

/** Folders come before the files beside them. */
export function inTreeOrder(files: FileDiff[]): FileDiff[] {
  const rank = ({ path }: FileDiff): string => path.replace(/[^/]*\//g, (folder) => `\0${folder.slice(0, -1)}\0`);
  return files.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

export function Lines({ lines }: Pick<FileDiff, "lines">): ReactNode {
  return (
    lines && (
      <span className="lines">
        <span className="good">+{lines[0]}</span> <span className="bad">−{lines[1]}</span>
      </span>
    )
  );
}

export function FileTree(props: Props): ReactNode {
  return (
    props.files.length > 0 && (
      <nav className="tree" aria-label="Files">
        {[...Map.groupBy(props.files, (file) => file.earlierGoal ?? "")].map(([earlierGoal, files]) => (
          <div key={earlierGoal}>
            {earlierGoal && <p className="dim">With goal {earlierGoal}</p>}
            <Branch {...props} files={files} depth={0} />
          </div>
        ))}
      </nav>
    )
  );
}

/** The first `depth` characters of every path are the folder that this branch stands for. */
function Branch({ depth, ...props }: Props & { depth: number }): ReactNode {
  const folderOf = ({ path }: FileDiff, from: number): string => path.slice(from, path.indexOf("/", from) + 1);
  return (
    <ul>
      {[...Map.groupBy(props.files, (file) => folderOf(file, depth))].map(([first, files]) => {
        if (!first) return files.map((file) => <Leaf key={file.path} {...props} file={file} depth={depth} />);
        // A folder that holds only a folder shares its row.
        let name = first;
        for (;;) {
          const [next, ...others] = new Set(files.map((file) => folderOf(file, depth + name.length)));
          if (!next || others.length > 0) break;
          name += next;
        }
        return (
          <li key={first}>
            <details open>
              <summary>
                <Folder /> <span className="clip">{safe(name.slice(0, -1)) || "/"}</span>
              </summary>
              <Branch {...props} files={files} depth={depth + name.length} />
            </details>
          </li>
        );
      })}
    </ul>
  );
}

function Leaf({
  file,
  depth,
  current,
  viewed,
  comments,
  onOpen,
}: Props & { file: FileDiff; depth: number }): ReactNode {
  const Icon = ICONS[file.status] ?? Changed;
  return (
    <li>
      <button type="button" title={safe(file.path)} aria-current={file.key === current} onClick={() => onOpen(file)}>
        <Icon className={file.status} role="img" aria-label={file.status} />
        <span className="clip">{safe(file.path.slice(depth))}</span>
        {!file.earlierGoal && comments.some(({ path }) => path === file.path) && (
          <MessageSquare role="img" aria-label="has comments" />
        )}
        {viewed[file.key] === file.digest && <Check role="img" aria-label="viewed" />}
        <Lines lines={file.lines} />
      </button>
    </li>
  );
}

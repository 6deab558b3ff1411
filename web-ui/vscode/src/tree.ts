// The tree of goals: this window's with their changed files, then those of other workspaces.

import {
  Disposable,
  EventEmitter,
  ThemeIcon,
  TreeItem,
  TreeItemCollapsibleState,
  Uri,
  window,
  workspace,
} from "vscode";
import type { Daemon } from "../../app/src/daemon/mirror.ts";
import { changesLabels, landingProgress } from "../../app/src/words/landing.ts";
import { type GoalView, nameOf, needsYou, stateOf } from "../../app/src/words/standing.ts";
import { lastName, oneLine, safe, sentenceOf } from "../../app/src/words/text.ts";
import { explanationOf } from "../../app/src/words/verdict.ts";
import { workspaceNamer } from "../../app/src/words/workspaces.ts";
import { thisWindow } from "./folders.ts";
import { iconOf, inOrder, labelOf } from "./looks.ts";
import { inert } from "./messages.ts";
import { offersOf } from "./settle.ts";

/** A goal's `id` is its own, so that its node can be a command's target. */
type Node = { [Key in keyof TreeItem]: TreeItem[Key] } & { children?: Node[] };

export function showGoals({ known }: Daemon): Disposable {
  let nodes: Node[] = [];
  const changed = new EventEmitter<undefined>();
  const tree = window.createTreeView<Node>("reasonixd.goals", {
    canSelectMany: true,
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: (node) => (node ? node.children : nodes),
      getTreeItem: (node) => Object.assign(new TreeItem(""), node),
    },
  });
  const draw = (): void => {
    const { sessions, link } = known.getState();
    const next = nodesOf(inOrder(sessions.values()).filter((view) => view.kind === "goal"));
    // With a message, an empty tree would lose its button.
    tree.message = link.is === "down" && next.length > 0 ? inert(sentenceOf(link.problem)) : undefined;
    const value = [...sessions.values()].filter(needsYou).length;
    tree.badge = { value, tooltip: `${value} for you` };
    // A busy goal has news many times a second, and each redrawing closes a tooltip.
    if (JSON.stringify(next) === JSON.stringify(nodes)) return;
    nodes = next;
    changed.fire(undefined);
  };
  return Disposable.from(
    tree,
    changed,
    new Disposable(known.subscribe(draw)),
    workspace.onDidChangeWorkspaceFolders(draw),
  );
}

function nodesOf(goals: GoalView[]): Node[] {
  const isHere = thisWindow();
  const [here, away] = [goals.filter(isHere), goals.filter((goal) => !isHere(goal))];
  const nameWorkspace = workspaceNamer(goals);
  const others = {
    id: "others",
    label: "Other workspaces",
    description: String(away.length),
    collapsibleState: here.length > 0 ? TreeItemCollapsibleState.Collapsed : TreeItemCollapsibleState.Expanded,
    children: away.map((goal) => goalNode(goal, `${nameWorkspace(goal.workspace)}, `)),
  };
  return [...here.map((goal) => goalNode(goal)), ...(away.length > 0 ? [others] : [])];
}

function goalNode(goal: GoalView, place = ""): Node {
  const [{ id }, offers] = [goal, offersOf(goal)];
  const files = offers.includes("review") ? goal.changed_files : [];
  const facts = [
    `${nameOf(goal)}, ${stateOf(goal)}`,
    goal.objective,
    explanationOf(goal),
    landingProgress(goal),
    goal.pull_request?.url,
    goal.summary && `The model says: ${goal.summary}`,
  ];
  return {
    id,
    label: labelOf(goal),
    description: inert(place + [...changesLabels(goal).map(({ text }) => text), stateOf(goal)].join(" · ")),
    // A string, which is shown as it is. A MarkdownString would load images.
    tooltip: facts.flatMap((fact) => (fact ? [oneLine(fact, 400)] : [])).join("\n"),
    iconPath: iconOf(goal),
    contextValue: offers.join(" "),
    command: { command: "reasonixd.open", title: "Open", arguments: [{ id }] },
    collapsibleState: files.length > 0 ? TreeItemCollapsibleState.Collapsed : TreeItemCollapsibleState.None,
    children: files.map((path) => ({
      id: `${id}/${path}`,
      label: inert(path),
      tooltip: safe(path),
      iconPath: ThemeIcon.File,
      resourceUri: Uri.from({ scheme: "reasonixd", path: `/${lastName(path)}` }),
      command: { command: "reasonixd.review", title: "Review", arguments: [{ id, path }] },
    })),
  };
}

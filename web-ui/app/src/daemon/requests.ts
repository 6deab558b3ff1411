// Calls to the daemon as hooks: questions, which are cached and asked again after a break, and orders, which are not.

import type { Link, Methods, Problem } from "@reasonix/client";
import {
  MutationCache,
  onlineManager,
  QueryClient,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";
import { useRef } from "react";
import { complain, dismiss } from "../ui/toasts.ts";
import { useDaemon } from "./daemon.ts";

export type Params<Name extends keyof Methods> = Methods[Name]["params"];
export type Result<Name extends keyof Methods> = Methods[Name]["result"];

export function queriesOver(link: Link): QueryClient {
  onlineManager.setEventListener((setOnline) => {
    setOnline(link.state.is === "up");
    return link.listen((state) => setOnline(state.is === "up"));
  });
  const queries: QueryClient = new QueryClient({
    // An order given while the link is down fails there and then. It must not wait, and run when nobody expects it.
    defaultOptions: { queries: { retry: false }, mutations: { networkMode: "always" } },
    mutationCache: new MutationCache({ onSuccess: () => void queries.invalidateQueries() }),
  });
  return queries;
}

interface Asking {
  /** It is asked again when this changes, and the old answer stays until the new one comes. */
  version?: unknown;
  /** Keeps the old answer while other parameters are asked about, too. */
  keepsLast?: boolean;
}

/** With no `params`, nothing is asked. */
export function useAsk<Name extends keyof Methods>(
  method: Name,
  params: Params<Name> | undefined,
  { version, keepsLast }: Asking = {},
): UseQueryResult<Result<Name>, Problem> {
  const { link } = useDaemon();
  const question = JSON.stringify([method, params]);
  return useQuery<Result<Name>, Problem>({
    queryKey: [question, version],
    queryFn: () => link.call(method, params as Params<Name>),
    enabled: params !== undefined,
    gcTime: 10_000,
    placeholderData: (last, query) => (keepsLast || query?.queryKey[0] === question ? last : undefined),
  });
}

/** Several questions of one method, which are answered together. */
export function useAskEach<Name extends keyof Methods>(
  method: Name,
  each: Params<Name>[],
  { version }: Pick<Asking, "version"> = {},
): UseQueryResult<Result<Name>[], Problem> {
  const { link } = useDaemon();
  const question = JSON.stringify([method, each]);
  return useQuery<Result<Name>[], Problem>({
    queryKey: [question, version],
    queryFn: () => Promise.all(each.map((params) => link.call(method, params))),
    gcTime: 10_000,
    placeholderData: (last, query) => (query?.queryKey[0] === question ? last : undefined),
  });
}

interface Ordering<Name extends keyof Methods> {
  done?: (result: Result<Name>, params: Params<Name>) => void;
  /** The caller shows `error` itself. Otherwise it is a toast. */
  showsError?: boolean;
}

export function useOrder<Name extends keyof Methods>(
  method: Name,
  { done, showsError }: Ordering<Name> = {},
): UseMutationResult<Result<Name>, Problem, Params<Name>> {
  const { link } = useDaemon();
  const failedWhileDown = useRef(false);
  const order = useMutation<Result<Name>, Problem, Params<Name>>({
    mutationFn: (params) => {
      failedWhileDown.current = link.state.is !== "up";
      return link.call(method, params);
    },
    onSuccess: done,
    onError: (problem) => {
      const toast = showsError ? undefined : complain(problem);
      if (!failedWhileDown.current) return;
      // That the daemon is away is no longer true once it is back.
      const stop = link.listen((state) => {
        if (state.is !== "up") return;
        stop();
        if (toast) dismiss(toast);
        order.reset();
      });
    },
  });
  return order;
}

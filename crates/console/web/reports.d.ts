// What the server sends. Apart from the first few, these are the reports of crates/inspect, as far as pages use them.

import type { Child } from "./dom.js";
import type { Query } from "./url.js";

export type Session = { hub: string; namespace: string | null; allowActions: boolean };
/** `doubt` says why the data may be out of date. */
export type Update<T> = { data?: T; error?: string; doubt?: string | null };
/** What to ask the server for. Two requests with one `subject` differ only in their filters. */
export type Source = { path: string; request: object; subject: string };
export type View = { query: Query; session: Session; tab: Update<unknown> };

export interface Page<T> {
  source(query: Query): Source;
  tabSource?(query: Query): Source | null;
  draw(data: T, view: View): Child;
}

export type Problem = { what: string; remedy: string };
export type Unread = { objects: string; hides: string };
export type Unseen = { cluster: string; reason: string };
export type Cause = { cause: string; state: string; workloads: number; clusters: string[]; remedy: string };
export type Matrix = { columns: string[]; workloads: WorkloadRow[][]; matching: number; page: number; pages: number };

export interface Fleet {
  /** How many workloads have each state as their most serious. */
  states: Record<string, number>;
  clusters: ClusterRow[];
  problems: Problem[];
  causes: Cause[];
  rollouts: RolloutSummary[];
  notSeen: Unread[];
  namespaces: string[];
  clusterNames: string[];
  matrix: Matrix | null;
  badFilter: string | null;
}

export interface WorkloadRow {
  cluster: string;
  namespace: string;
  apiVersion: string;
  kind: string;
  name: string;
  replicas: number | null;
  images: string[];
  state: string;
  message: string;
}

export interface ClusterRow {
  name: string;
  ready: boolean;
  version: string;
  readyNodes: number;
  nodes: number;
  region: string;
  labels: Record<string, string>;
  taints: string[];
  problems: Problem[];
}

export interface ClusterDetails extends ClusterRow {
  mode: string;
  provider: string;
  zones: string[];
  conditions: { type: string; status: string; reason: string; message?: string; lastTransitionTime: string }[];
  excludedNamespaces: string[];
  profile?: string;
}

export interface Cluster {
  report: {
    cluster: string;
    details: ClusterDetails | null;
    namespace?: string;
    causes: Cause[];
    problems: Problem[];
    notSeen?: Unread[];
  };
  matrix: Matrix;
  allocatable: Record<string, number> | null;
  allocated: Record<string, number> | null;
  held: { id: string; objects: string[]; why: string }[];
  heldError: string | null;
}

export interface TemplateReport {
  policy: string | null;
  selectedBy: string | null;
  otherPolicies: Record<string, string>;
  binding: string | null;
  policyChangePending: boolean;
  requiredBy: string[];
  rollout?: RolloutSummary;
  members: MemberCopy[];
  otherClusters: Record<string, string>;
  moves: string[];
  dependencies: Dependency[];
  autoscalers?: { object: string; findings: string[] }[];
  endpoints?: { object: string; findings: string[] };
  problems: Problem[];
  limit?: string;
  notSeen?: Unread[];
}

export interface MemberCopy {
  cluster: string;
  replicas: number | null;
  revision?: number;
  images: string[];
  overrides: string[];
  pinnedImages?: Record<string, string>;
  keptFields?: string;
  state: string;
  message: string;
  status: Record<string, number | string>;
}

export type Dependency = { object: string; onHub: boolean | null; outOfReach?: boolean };
export type FieldChange = { path: string; before: unknown; after: unknown };
export type ClusterDiff = { cluster: string; state: string; fields: FieldChange[]; drift: FieldChange[] | null };
export type DiffReport = { against: string | null; clusters: ClusterDiff[]; unseen: Unseen[]; notes: string[] };

export interface Events {
  events: {
    cluster: string;
    time: string | null;
    warning: boolean;
    object: string;
    reason: string;
    message: string;
    count: number;
  }[];
  unseen: Unseen[];
}

export interface Logs {
  lines: { id: number; cluster: string; pod: string; container: string; time: string; text: string }[];
  notices: { cluster: string; pod: string; container: string; reason: string }[];
}

export interface RolloutSummary {
  kind: string;
  namespace: string;
  name: string;
  phase: string | null;
  stable: number;
  target: number;
  message: string;
}

export type Stage = { name: string; gates: string[]; approved: boolean };
export type ClusterProgress = {
  cluster: string;
  stage: string;
  revision: number;
  state: string;
  health: string | null;
};

export interface Rollout extends RolloutSummary {
  outcome: "Complete" | "Failed" | "Pending" | "Unconfirmed";
  waitingFor: { reason: string; stage?: string; since: string; until?: string } | null;
  failure: { cluster?: string; at: string } | null;
  paused: boolean;
  changes: string[];
  stages: Stage[];
  clusters: ClusterProgress[];
  objects: string[];
  warnings: string[];
  unchecked: string[];
  revisions: { revision: number; state: string; created: string; changes?: string[]; failure?: string }[];
}

// Finds the work that only one branch of a `where` needs, so that a loop can skip it where no lane takes that branch.
import type { Value } from '../trace/graph.js';
import type { Group, Member } from './schedule.js';

/** A test and a jump cost about as much as this many operations. */
const LEAST_SKIPPED = 3;

export interface Branch {
  /** Which input of the `where` it gives: 1 or 2. */
  input: number;
  members: Member[];
}

const valueOf = ({ node }: Member): Value => node.outputs[0];

/** The members among `before` that serve nothing but one input of `choice`. */
function servingOnly(choice: Member, input: number, before: Member[], uses: ReadonlyMap<Value, number>): Member[] {
  const inside = new Map([[choice.reads[input].base, 1]]);
  const found = before.toReversed().filter((member) => {
    if (inside.get(valueOf(member)) !== uses.get(valueOf(member))) return false;
    for (const { base } of member.reads) inside.set(base, (inside.get(base) ?? 0) + 1);
    return true;
  });
  return found.reverse();
}

/** For each `where` that has one, the branch to compute on demand: the shorter if both are long, as the likelier rare. */
export function skippableBranches({ members, outputs }: Group): Map<Member, Branch> {
  const uses = new Map(outputs.map((value) => [value, 1]));
  for (const { base } of members.flatMap(({ reads }) => reads)) uses.set(base, (uses.get(base) ?? 0) + 1);
  const branches = new Map<Member, Branch>();
  members.forEach((member, position) => {
    if (member.node.operation.name !== 'Select' || valueOf(member).dtype !== 'float32') return;
    const [branch] = [1, 2]
      .map((input) => ({ input, members: servingOnly(member, input, members.slice(0, position), uses) }))
      .filter(({ members }) => members.length >= LEAST_SKIPPED)
      .sort((a, b) => a.members.length - b.members.length);
    if (branch) branches.set(member, branch);
  });
  return branches;
}

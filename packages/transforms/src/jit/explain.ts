import { showShape } from '@tensorweave/host/internal';
import type { Task } from './schedule.js';

const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

function describeTask(task: Task): string {
  if (!('members' in task)) return `backend ${showShape(task.outputs[0].shape)}: ${task.operation.name}`;
  const names = task.members.map(({ node }) => node.operation.name).join(', ');
  return `fused   ${showShape(task.shape)}: ${names} -> ${count(task.outputs.length, 'output')}`;
}

/** A summary, any `notes`, and a line for each task in the order in which they run. */
export function describeTasks(tasks: readonly Task[], notes: readonly string[]): string {
  const loops = tasks.filter((task) => 'members' in task).length;
  const summary = `${count(loops, 'fused loop')}, ${count(tasks.length - loops, 'backend operation')}`;
  return [summary, ...notes, ...tasks.map((task) => `  ${describeTask(task)}`)].join('\n');
}

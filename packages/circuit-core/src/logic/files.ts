// The text formats of formulas: DIMACS, the SDD package's, and the two that d-DNNF compilers write.
import { CircuitError, show } from '../errors.js';
import { checkInteger, checkOptions } from '../symbolic/checks.js';
import { checkLiteral, type Cnf, type Diagram, type DiagramNode } from './formula.js';

export interface DiagramFileOptions {
  /** The formula's number of variables, which some formats do not record. Each unused one doubles the count. */
  variables?: number;
}

class Line {
  constructor(
    readonly name: string,
    readonly words: readonly string[],
  ) {}

  /** The whole numbers from word `from` on. */
  numbers(from: number): number[] {
    const odd = this.words.slice(from).find((word) => !/^[-+]?\d{1,15}$/.test(word));
    return odd === undefined
      ? this.words.slice(from).map(Number)
      : this.refuse(`has ${show(odd)} in place of a whole number`);
  }

  /** Those of a line that has `count` of them after its first word. */
  exactly(count: number): number[] {
    return this.words.length === count + 1
      ? this.numbers(1)
      : this.refuse(`needs ${count} numbers, but has ${this.words.length - 1}`);
  }

  refuseHeader(form: string): never {
    return this.refuse(`must be ${form}, but is ${show(this.words.slice(0, 5).join(' ').slice(0, 40))}`);
  }

  refuse(fault: string): never {
    throw new CircuitError(`${this.name} ${fault}.`);
  }
}

/** The lines that are neither empty nor comments. There is at least one. */
function linesOf(method: string, text: unknown): Line[] {
  if (typeof text !== 'string') {
    throw new CircuitError(
      `${method} takes the text of a file, but got ${show(text)}. Read it with the encoding 'utf8'.`,
    );
  }
  if (text.includes('\0'))
    throw new CircuitError(`${method} got text with NUL characters. Unpack the file, or save it as UTF-8.`);
  const lines = text.split(/\r\n?|\n/).map((line, index) => new Line(`Line ${index + 1}`, line.trim().split(/\s+/)));
  const content = lines.filter(({ words }) => words[0] !== '' && !words[0].startsWith('c'));
  if (content.length === 0) throw new CircuitError(`${method} got a file with no formula in it.`);
  return content;
}

function checkCount(header: Line, stated: number, found: number, what: string): void {
  const remedy = stated > found ? 'It may be cut short' : 'If all of them belong, correct that line';
  if (stated !== found) header.refuse(`announces ${stated} ${what}, but the file has ${found}. ${remedy}`);
}

/** Reads a formula in DIMACS CNF, for `logicCircuit` or `constrain`. */
export function parseDimacs(text: string): Cnf {
  const [header, ...lines] = linesOf('parseDimacs', text);
  if (header.words.length !== 4 || header.words.slice(0, 2).join(' ') !== 'p cnf')
    header.refuseHeader('"p cnf VARIABLES CLAUSES"');
  const [variables, count] = header.numbers(2);
  const clauses: number[][] = [];
  let open: number[] = [];
  for (const line of lines) {
    // The files of SATLIB end in "%" and a stray 0.
    if (line.words[0] === '%') break;
    for (const literal of line.numbers(0)) {
      if (literal === 0) clauses.push(open);
      if (literal === 0) open = [];
      else open.push(checkLiteral(line.name, literal, variables));
    }
  }
  if (open.length > 0) lines.at(-1)!.refuse('must end its clause with 0');
  checkCount(header, count, clauses.length, 'clauses');
  return { variables, clauses };
}

/** Collects nodes under the names that a file gives them. */
class NodeList {
  readonly nodes: DiagramNode[] = [];
  private readonly positions = new Map<number, number>();
  private highest = 0;

  constructor(
    method: string,
    private readonly options: DiagramFileOptions,
    private readonly stated?: number,
  ) {
    checkOptions(method, options, ['variables']);
    if (options.variables !== undefined) checkInteger('variables', options.variables, 1);
  }

  add(node: DiagramNode, name?: number): number {
    if (name !== undefined) this.positions.set(name, this.nodes.length);
    return this.nodes.push(node) - 1;
  }

  has(name: number): boolean {
    return this.positions.has(name);
  }

  find(line: Line, name: number): number {
    return this.positions.get(name) ?? line.refuse(`reads node ${name}, which no earlier line defines`);
  }

  literal(line: Line, literal: number): number {
    this.highest = Math.max(this.highest, Math.abs(literal));
    return checkLiteral(line.name, literal, this.options.variables ?? this.stated ?? this.highest);
  }

  toDiagram(): Diagram {
    return { variables: this.options.variables ?? this.stated ?? this.highest, nodes: this.nodes };
  }
}

/** Reads a sentential decision diagram as the SDD package and PySDD save it, for `logicCircuit`. It needs no vtree. */
export function parseSdd(text: string, options: DiagramFileOptions = {}): Diagram {
  const [[header, ...lines], list] = [linesOf('parseSdd', text), new NodeList('parseSdd', options)];
  if (header.words[0] !== 'sdd') header.refuseHeader('"sdd NODES"');
  checkCount(header, header.exactly(1)[0], lines.length, 'nodes');
  for (const line of lines) {
    const [kind, [name, , size]] = [line.words[0], line.numbers(1)];
    if (list.has(name)) line.refuse(`defines node ${name} again`);
    if (kind === 'T' || kind === 'F') list.add(kind === 'T' ? { and: [] } : { or: [] }, line.exactly(1)[0]);
    else if (kind === 'L') list.add(list.literal(line, line.exactly(3)[2]), name);
    else if (kind === 'D') {
      const parts = line
        .exactly(3 + 2 * (size ?? 0))
        .slice(3)
        .map((part) => list.find(line, part));
      list.add({ or: Array.from({ length: size }, (_, n) => list.add({ and: parts.slice(2 * n, 2 * n + 2) })) }, name);
    } else line.refuse(`starts with ${show(kind)}, and not with T, F, L or D`);
  }
  return list.toDiagram();
}

/** Reads a d-DNNF for `logicCircuit`, in the format of c2d and Dsharp or in that of d4. */
export function parseNnf(text: string, options: DiagramFileOptions = {}): Diagram {
  const [header, ...lines] = linesOf('parseNnf', text);
  if (/^[oatf]$/.test(header.words[0])) return readD4([header, ...lines], new NodeList('parseNnf', options));
  if (header.words[0] !== 'nnf') header.refuseHeader('"nnf NODES EDGES VARIABLES", or a node as d4 writes it');
  const [count, , variables] = header.exactly(3);
  const list = new NodeList('parseNnf', options, variables);
  // Some writers announce too few, which does no harm.
  if (count > lines.length) checkCount(header, count, lines.length, 'nodes');
  lines.forEach((line, name) => {
    const inputs = (from: number): number[] =>
      line
        .exactly(from + (line.numbers(from)[0] ?? 0))
        .slice(from)
        .map((input) => list.find(line, input));
    const [kind] = line.words;
    if (kind === 'L') list.add(list.literal(line, line.exactly(1)[0]), name);
    else if (kind === 'A') list.add({ and: inputs(1) }, name);
    else if (kind === 'O') list.add({ or: inputs(2) }, name);
    else line.refuse(`starts with ${show(kind)}, and not with L, A or O`);
  });
  return list.toDiagram();
}

/** Nodes come in any order, with the root first. An arc is its two ends and the literals that hold along it. */
function readD4(lines: readonly Line[], list: NodeList): Diagram {
  const declared = new Map<number, { line: Line; arcs: Line[]; entered?: boolean }>();
  const nodeOf = (line: Line, name: number) =>
    declared.get(name) ?? line.refuse(`names node ${name}, which no earlier line declares`);
  for (const line of lines) {
    if (line.words.at(-1) !== '0' || line.words.length < 3) line.refuse('must be a node or an arc, and end in 0');
    if (!/^[oatf]$/.test(line.words[0])) nodeOf(line, line.numbers(0)[0]).arcs.push(line);
    else if (declared.has(line.exactly(2)[0])) line.refuse(`declares node ${line.words[1]} again`);
    else declared.set(line.exactly(2)[0], { line, arcs: [] });
  }

  const literals = new Map<number, number>();
  const literalNode = (arc: Line, literal: number): number =>
    literals.get(literal) ?? literals.set(literal, list.add(list.literal(arc, literal))).get(literal)!;
  for (const stack = [lines[0].numbers(1)[0]]; stack.length > 0;) {
    const name = stack.at(-1)!;
    const node = declared.get(name)!;
    const [kind] = node.line.words;
    if (/[oa]/.test(kind) !== node.arcs.length > 0)
      node.line.refuse(`has a node "${kind}" with ${node.arcs.length} arcs. The file may be cut short`);
    if (!node.entered) {
      node.entered = true;
      for (const arc of node.arcs) {
        const target = Number(arc.words[1]);
        if (!nodeOf(arc, target).entered) stack.push(target);
        else if (!list.has(target)) arc.refuse('closes a cycle');
      }
    } else if (!list.has(stack.pop()!)) {
      const inputs = node.arcs.map((arc) => {
        const [target, ...along] = arc.numbers(1).slice(0, -1);
        return list.add({ and: [list.find(arc, target), ...along.map((literal) => literalNode(arc, literal))] });
      });
      list.add(/[at]/.test(kind) ? { and: inputs } : { or: inputs }, name);
    }
  }
  return list.toDiagram();
}

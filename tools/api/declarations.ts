// Reads the public API from the built declarations, as one line for each fact that a program can rely on.
import { join, relative, sep } from 'node:path';
import ts from 'typescript';
import { workspaces } from '../packaging/manifests.js';
import { ROOT } from '../testing/root.js';

const printer = ts.createPrinter({ removeComments: true });

function textOf(node: ts.Node): string {
  return (
    printer
      .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
      .replace(/import\("[^"]*"\)\.|\b(export|declare) /g, '')
      .replace(/\s+/g, ' ')
      .replace(/;$/, '')
      // The compiler orders an inferred union by what it happened to build first.
      .replace(/\(("\w+"(?: \| "\w+")+)\)/g, (_, union: string) => `(${union.split(' | ').sort().join(' | ')})`)
  );
}

/** The package that declares a node, if it is one of ours. */
function packageOf(node: ts.Node): string | undefined {
  const [top, name, folder] = relative(ROOT, node.getSourceFile().fileName).split(sep);
  return top === 'packages' && folder === 'dist' ? name : undefined;
}

const isPrivate = (member: ts.NamedDeclaration): boolean =>
  (member.name && ts.isPrivateIdentifier(member.name)) ||
  (ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Private) !== 0;

class Reader {
  readonly lines = new Map<string, Set<string>>();
  private readonly seen = new Set<ts.Symbol>();

  constructor(private readonly checker: ts.TypeChecker) {}

  readExports(folder: string, prefix: string, module: ts.Symbol): void {
    for (const exported of this.checker.getExportsOfModule(module)) {
      const symbol = this.resolve(exported);
      const isValue =
        symbol.flags & ts.SymbolFlags.Value && !exported.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration);
      this.add(folder, `export ${prefix}${exported.name}${isValue ? '' : ' (type)'}`);
      const source = symbol.declarations?.find(ts.isSourceFile);
      if (!source) this.readSymbol(symbol);
      else if (packageOf(source)) this.readExports(folder, `${prefix}${exported.name}.`, symbol);
    }
  }

  private resolve(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  private add(folder: string, line: string): void {
    this.lines.set(folder, (this.lines.get(folder) ?? new Set<string>()).add(line));
  }

  private readSymbol(symbol: ts.Symbol): void {
    if (this.seen.has(symbol)) return;
    this.seen.add(symbol);
    for (const node of symbol.declarations ?? []) {
      const folder = packageOf(node);
      if (!folder) continue;
      if (ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node)) {
        const head = [...(node.typeParameters ?? []), ...(node.heritageClauses ?? [])];
        const kind = ts.isClassDeclaration(node) ? 'class' : 'interface';
        const abstract = ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Abstract ? 'abstract ' : '';
        this.add(folder, `${symbol.name}: ${[abstract + kind, ...head.map(textOf)].join(' ').replace(/ +/g, ' ')}`);
        for (const part of head) this.follow(part, ts.isHeritageClause(part));
        for (const member of node.members) if (!isPrivate(member)) this.readPart(folder, `${symbol.name} > `, member);
      } else if (ts.isFunctionDeclaration(node) || ts.isTypeAliasDeclaration(node) || ts.isVariableDeclaration(node)) {
        this.readPart(folder, `${symbol.name}: `, node);
      }
    }
  }

  private readPart(folder: string, label: string, node: ts.Node): void {
    this.add(folder, label + textOf(node));
    this.follow(node, false);
  }

  /** Reads the types that a signature names. A class counts only if it is exported or inherited from. */
  private follow(node: ts.Node, inherited: boolean): void {
    const named = ts.isIdentifier(node) && this.checker.getSymbolAtLocation(node);
    const symbol = named && this.resolve(named);
    if (symbol && (inherited || !(symbol.flags & ts.SymbolFlags.Class))) this.readSymbol(symbol);
    ts.forEachChild(node, (child) => this.follow(child, inherited));
  }
}

/** The lines of each package, by its folder. */
export function readDeclarations(): Map<string, Set<string>> {
  const entries = workspaces().flatMap(({ folder, entries }) =>
    entries.map((entry) => ({ folder, entry, file: entry.slice(folder.length + 1) || 'index' })),
  );
  entries.push({ folder: 'tensorweave', entry: 'tensorweave', file: 'index' });
  const paths = entries.map(({ folder, file }) => join(ROOT, 'packages', folder, 'dist', `${file}.d.ts`));
  const program = ts.createProgram(paths, { module: ts.ModuleKind.NodeNext, types: [], noLib: true });
  const checker = program.getTypeChecker();
  const reader = new Reader(checker);
  entries.forEach(({ folder, entry }, i) => {
    const module = checker.getSymbolAtLocation(program.getSourceFile(paths[i])!)!;
    reader.readExports(folder, `${entry} `, module);
  });
  return reader.lines;
}

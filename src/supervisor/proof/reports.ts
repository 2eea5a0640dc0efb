import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { Parser } from 'tap-parser';
import * as z from 'zod';
import type { TestResult } from './recorder/record.ts';

/** Reads the tests in a JUnit XML file, or in a check's output that has JUnit XML or TAP. */
export function readReport(text: string): TestResult[] {
  const xml = text.slice(text.indexOf('<testsuite'), text.indexOf('>', text.lastIndexOf('</testsuite')) + 1);
  if (text.includes('<testcase')) return XMLValidator.validate(xml) === true ? readJUnit(xml) : [];
  // Without a plan, a line that starts with "ok" is more likely to be ordinary output.
  return /^1\.\.\d+/m.test(text) ? readTap(text) : [];
}

const Element = z.object({
  '@name': z.string().default(''),
  '@classname': z.string().default(''),
  '@file': z.string().optional(),
  failure: z.unknown().optional(),
  error: z.unknown().optional(),
  skipped: z.unknown().optional(),
  testsuites: z.array(z.unknown()).default([]),
  testsuite: z.array(z.unknown()).default([]),
  testcase: z.array(z.unknown()).default([]),
});

function readJUnit(xml: string): TestResult[] {
  const isArray = (name: string): boolean => name.startsWith('test');
  return casesIn(new XMLParser({ ignoreAttributes: false, attributeNamePrefix: '@', isArray }).parse(xml), '');
}

function casesIn(element: unknown, outerFile: string): TestResult[] {
  const suite = Element.safeParse(element).data;
  if (!suite) return [];
  const file = suite['@file'] ?? outerFile;
  const own = suite.testcase.flatMap((each): TestResult[] => {
    const test = Element.safeParse(each).data;
    if (!test) return [];
    const hasFailed = test.failure !== undefined || test.error !== undefined;
    const status = hasFailed ? 'failed' : test.skipped === undefined ? 'passed' : 'skipped';
    // A class name starts with its package, and a method's name may end in its parameters.
    const [, title = '', variant = ''] = /^(\w+)([([].*)$/s.exec(test['@name']) ?? ['', test['@name']];
    const name = [test['@classname'].replace(/^(\w+\.)+/, ''), title].filter(Boolean);
    const asserted = test.failure !== undefined;
    return [{ runner: 'JUnit XML', file: test['@file'] ?? file, name, variant, status, asserted }];
  });
  return [...own, ...[...suite.testsuites, ...suite.testsuite].flatMap((inner) => casesIn(inner, file))];
}

/** A check can print several TAP streams in a row, and the parser takes one. So the plans and numbers are removed. */
function readTap(text: string): TestResult[] {
  const tests: TestResult[] = [];
  const listen = (parser: Parser, suites: () => string[]): Parser =>
    parser
      .on('child', (child: Parser) => listen(child, () => [...suites(), child.name]))
      .on('assert', ({ ok, skip, todo, name, id }) => {
        const status = skip || todo ? 'skipped' : ok ? 'passed' : 'failed';
        const names = [...suites(), name || `test ${id}`].filter(Boolean);
        tests.push({ runner: 'TAP', file: '', name: names, status, asserted: !ok });
      });
  const withoutPlans = text
    .replace(/^(1\.\.\d+|TAP version \d+).*\r?\n/gm, '')
    .replace(/^((?:not )?ok) \d+(?= \S)/gm, '$1');
  listen(new Parser(), () => []).end(withoutPlans);
  return tests;
}

"""sepset's expressions and pyDCOP's YAML scalars, against Python and PyYAML themselves.

Each case is a constraint of a pyDCOP file, and `sepset convert` shows the table that it became.
"""

import itertools
import json
import math
import random
import subprocess
import textwrap
import warnings

import pytest
import yaml
from conftest import PATIENCE, PROGRAM

DOMAINS = {"x": [-3, 0, 2, 7], "y": [-1.5, 0.25, 2.0], "s": ["", "ab", "10"], "b": [True, False]}

# Reading the converted problems in pure Python would take most of the time.
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

# Each rule makes an expression of one type. A capital letter after `$` stands for another.
GRAMMAR = {
    "I": """x; 0; 1; 2; -2; 5; 0x10; 1_0; b; $I + $I; $I - $I; $I * $I; $I // $I; $I % $I; -$I;
        ~$I; $I ** 2; $I & $I; $I | $I; $I ^ $I; $I << 2; $I >> 1; abs($I); int($N); round($N);
        len($L); len($S); round($I * 55, -1); sum($L); sum($L, $I); max($L, default=$I);
        min($I, $I, $I); $L[$I]; $L.count($I); $L.index($I); $L.pop(); $D.get($I, $I); $D[$I];
        len($E); $S.find($S); $S.count($S); int($S); $I if $B else $I; $I or $I; $I and $I;
        math.floor($N); math.ceil($N); math.prod($L); max($L, key=abs);
        min($L, key=lambda v: v % 3); divmod($I, $I)[$B]; sum(v * $I for v in $L if v != $I);
        next((v for v in $L if v > $I), $I)""",
    "N": """$I; y; 0.1; 2.5; 1e3; 1e-5; 1e16; $N + $N; $N - $N; $N * $N; $N / $N; $N // $N;
        $N % $N; -$N; $N ** 2; 2 ** -1; abs($N); float($N); float($S); round($N, 1);
        round($N * 40, -1); max($N, $N); math.sqrt($N); math.fabs($N)""",
    "B": """b; True; False; $N < $N; $N <= $N <= $N; $N == $N; $N != $N; $I in $L;
        $I not in $E; $I in range($I, $I, 2); $S in $S; $S < $S; $S == $N; $L == $L; $L < $L;
        $L == tuple($L); $E <= $E; $E > $E; $D == $D; $I in $D; not $N; not $S; not $L;
        $B and $B; $B or $B; $B & $B; $B ^ $B; bool($D); any($L); all(v > $I for v in $L);
        $S.startswith($S); $E.isdisjoint($L); $S.endswith(($S, $S)); $D.get($I) is None;
        $B is True; 2 ** 53 + $I > 2.0 ** 53""",
    "S": """s; 'a'; "b"; ''; 'é 1'; $S + $S; $S * $I; str($N); str($B); str(None); $S[$I];
        $S[$I:]; $S[::-1]; $S.upper(); $S.strip(); $S.strip($S); $S.replace($S, $S);
        $S.join($S.split()); $S.join(map(str, $L)); max($S, $S); ''.join(sorted($S));
        '-'.join($S.split($S))""",
    "L": """[]; [1, 2, 2]; [x, 1]; [$I]; [$I, $I, $I]; $L + $L; $L * 2; $L[$I:$I]; $L[:$I];
        $L[::$I]; $L[$I:$I:-1]; list(range($I)); list(range($I, $I, $I)); sorted($L);
        sorted($E); sorted($L, key=lambda v: v % 2, reverse=$B); list(reversed($L));
        list(map(abs, $L)); list(filter(None, $L)); list(filter(lambda v: v < $I, $L));
        list($D); list($D.values()); [k * v for k, v in $D.items()];
        [i * v for i, v in enumerate($L, $I)]; $L.copy(); [u - v for u, v in zip($L, $L)];
        [u + v for u in $L for v in $L if u < v]; [x + 1 for x in $L];
        sorted($D, key=lambda k: -k)""",
    "E": """set(); {1, 2}; {$I, $I}; set($L); $E | $E; $E & $E; $E - $E; $E ^ $E; $E.union($L);
        $E.intersection($L); {v % 3 for v in $L}""",
    "D": "{}; {0: 4, 2: 5, 2: 6}; {$I: $I, $I: $I}; dict(zip($L, $L)); {v: v * $I for v in $L}",
    "T": """t += $I; t = t * 2 - v; l.append($I); l.insert($I, v); l.extend($L); l += $L;
        l.reverse(); l.sort(); l[$I] = t; l[0] += 1; t += l.pop(); l.remove($I); m = l;
        m = l[:]; m.append(t); d[v] = $I; d[v] = d.get(v, 0) + 1; d.update($D);
        t += d.pop(v, 1); d.setdefault($I, t); e.add($I); e.discard(v); e |= $E; t, v = v, t;
        if $B: continue; if $B: break; if v > $I: return t; for w in $L: t += w""",
}
RULES = {kind: [rule.strip() for rule in rules.split(";")] for kind, rules in GRAMMAR.items()}
LEAVES = {kind: [rule for rule in rules if "$" not in rule] for kind, rules in RULES.items()}

# A number that depends on all of a value, by the value's type.
TEXT = "sum((i + 1) * ('01ab.-e+Té'.find(c) + 2) for i, c in enumerate({}))"
ITEMS = "sum((i + 2) * (v + 0.5) for i, v in enumerate({}))"
DIGESTS = {
    "I": TEXT.format("str({})"),
    "N": TEXT.format("str({})"),
    "B": TEXT.format("str({})"),
    "S": TEXT,
    "L": ITEMS,
    "E": ITEMS.format("sorted({})"),
    "D": ITEMS.format("[3 * k + w for k, w in ({}).items()]"),
}


def grow(kind, depth, rng):
    first, *rest = rng.choice(RULES[kind] if depth > 0 else LEAVES[kind]).split("$")
    for piece in rest:
        inner = grow(piece[0], depth - 1 - rng.randrange(2), rng)
        # Without its brackets, an operand tests the order in which operators bind.
        first += (inner if rng.random() < 0.3 else f"({inner})") + piece[1:]
    return first


def expression(rng):
    kind = rng.choice(list(DIGESTS))
    return DIGESTS[kind].format(grow(kind, 3, rng))


def body(rng):
    loop = "".join(f"    {grow('T', 2, rng)}\n" for _ in range(4))
    state = ITEMS.format("[t] + l + m + sorted(e) + list(d) + list(d.values())")
    start = "t, d, e = 0, {}, set()\nl = m = [3, 1]\n"
    return f"{start}for v in {grow('L', 2, rng)}:\n{loop}return {state}"


def python_table(text):
    """The value for each assignment, or None if Python fails for any."""
    code = text if "return" in text else f"return {text}"
    scope = {"math": math}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)
            exec(f"def f({', '.join(DOMAINS)}):\n{textwrap.indent(code, '  ')}", scope)
        return [scope["f"](*values) for values in itertools.product(*DOMAINS.values())]
    except (ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError):
        return None


def convert(folder, problem):
    (folder / "problem.yaml").write_text(problem, encoding="utf-8")
    command = [PROGRAM, "convert", folder / "problem.yaml"]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE)


def problem(functions):
    constraints = {f"c{n}": {"type": "intention", "function": f} for n, f in enumerate(functions)}
    domains = {name: {"values": values} for name, values in DOMAINS.items()}
    variables = {name: {"domain": name, "agent": "a"} for name in DOMAINS}
    keys = {"domains": domains, "variables": variables, "constraints": constraints}
    return json.dumps({"objective": "min", **keys}, indent=1)


def utilities(converted):
    assert converted.returncode == 0, converted.stderr
    agents = yaml.load(converted.stdout, LOADER)["agents"].values()
    return {name: utility for agent in agents for name, utility in agent["utilities"].items()}


def sepset_table(utility):
    """The same assignments' values, from a table that is over only some of the variables."""
    rows = [row if isinstance(row, list) else [row] for row in utility["table"]]
    parents = utility.get("parents", [])
    cells = dict(
        zip(
            itertools.product(*(DOMAINS[name] for name in parents)),
            itertools.chain(*rows),
            strict=True,
        )
    )
    assignments = (dict(zip(DOMAINS, v, strict=True)) for v in itertools.product(*DOMAINS.values()))
    return [cells[tuple(assignment[name] for name in parents)] for assignment in assignments]


@pytest.mark.parametrize(("make", "count"), [(expression, 3000), (body, 600)])
def test_a_function_has_pythons_value_or_is_refused_where_python_fails(tmp_path, make, count):
    rng = random.Random(14)
    tables = {text: python_table(text) for text in (make(rng) for _ in range(count))}
    valued = [text for text, table in tables.items() if table is not None]
    failing = [text for text, table in tables.items() if table is None]
    assert len(valued) > count / 3 and len(failing) > count / 20

    found = utilities(convert(tmp_path, problem(valued)))
    for number, text in enumerate(valued):
        assert sepset_table(found[f"c{number}"]) == pytest.approx(tables[text], rel=1e-12), text
    for text in failing[:100]:
        assert convert(tmp_path, problem([text])).returncode == 2, text


def scalar(rng):
    words = (
        "on On ON oN off yes No y n true False TRUE tRUE null Null nULL ~ None inf .inf .Inf .nan"
    )
    pieces = "0 0 1 7 8 9 10 59 60 _ . . : : x b o A e E e+ e- - + 2024-01-31"
    if rng.random() < 0.1:
        return rng.choice(["", "", "-", "+"]) + rng.choice(words.split())
    return "".join(rng.choices(pieces.split(), k=rng.randint(1, 5)))


def pyyaml_value(text):
    """What pyDCOP would have in a domain. It raises if the text is no scalar that sepset reads."""
    (value,) = yaml.safe_load(f"- {text}")
    if isinstance(value, dict | list) or ".." in text or text == "-":
        raise ValueError(text)
    # The one difference that is meant: an exponent needs no point before it and no sign.
    if isinstance(value, str) and text == value and "e" in text.lower():
        mantissa, _, exponent = text.lower().partition("e")
        is_decimal = mantissa != "" and ":" not in text and not set("_e") & set(exponent)
        pointed = mantissa if "." in mantissa else f"{mantissa}.0"
        signed = exponent if exponent[:1] in ("+", "-") else f"+{exponent}"
        if is_decimal and isinstance(number := yaml.safe_load(f"{pointed}e{signed}"), float):
            return number
    return value


def test_a_domain_has_the_values_that_pyyaml_gives(tmp_path):
    rng, values = random.Random(14), {}
    for _ in range(4000):
        text = scalar(rng)
        text = f"'{text}'" if rng.random() < 0.05 else text
        try:
            values[text] = pyyaml_value(text)
        except (ValueError, yaml.YAMLError):
            continue
    assert {type(value).__name__ for value in values.values()} == {
        *("NoneType", "bool", "int", "float", "str", "date")
    }

    sections = {"domains": "", "variables": "", "constraints": ""}
    for n, (text, value) in enumerate(values.items()):
        same = f"str(v{n}) == {str(value)!r} and (v{n} == str(v{n})) == {isinstance(value, str)}"
        sections["domains"] += f"  d{n}:\n    values:\n    - {text}\n"
        sections["variables"] += f"  v{n}: {{domain: d{n}}}\n"
        sections["constraints"] += f'  c{n}: {{type: intention, function: "{same}"}}\n'
    keys = "".join(f"{key}:\n{entries}" for key, entries in sections.items())
    found = utilities(convert(tmp_path, f"objective: min\n{keys}"))
    assert [text for n, text in enumerate(values) if found[f"c{n}"]["table"] != [1]] == []

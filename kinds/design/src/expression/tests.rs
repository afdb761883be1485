use sepset_api::Stream;
use sepset_fuzz::mutate;

use super::*;

type Parse = for<'a> fn(&'a str) -> Result<Program<'a>, SyntaxError>;

/// The value as Python would print it, with `x` as 7, `y` as -2, and any other name as 'R'.
fn evaluate(parse: Parse, text: &str) -> Result<String, String> {
    let program = parse(text).map_err(|error| {
        assert!(text.is_char_boundary(error.offset), "{text:?}");
        error.cause
    })?;
    // Little work is left, so that a runaway program meets the limit soon.
    let mut work = Work(MOST_STEPS - 1_000_000);
    let mut frame = Frame::new(&program, &mut work, 16 << 20);
    for (slot, name) in program.parameters() {
        let value = match name.text {
            "x" => Value::from(7),
            "y" => Value::from(-2),
            _ => Value::Text("R".into()),
        };
        frame.set(slot, &value);
    }
    frame.run().map(|value| value.to_string())
}

#[test]
fn expressions_follow_pythons_rules() {
    for (text, expected) in [
        ("x / y", "-3.5"),
        ("x // y", "-4"),
        ("x % y", "-1"),
        ("-7.5 % 2", "0.5"),
        ("1 // 0.1", "9.0"),
        ("-y ** 2", "-4"),
        ("2 ** 3 ** 2", "512"),
        ("2 ** y", "0.25"),
        ("10 ** 20 + 1", "100000000000000000001"),
        ("1 * x^2 + 1", "4"),
        ("1 + 2 * 3 - 4 << 1 | 1", "7"),
        ("round(2.5) + round(3.5)", "6"),
        ("round(2.675, 2)", "2.67"),
        ("True + (x > y) * 2", "3"),
        ("y < 0 < x <= 6", "False"),
        ("0 or x and y", "-2"),
        ("not x == 7 or 5", "5"),
        ("1 if x < 0 else 2 if y > 0 else 3", "3"),
        ("0 if y < 0else 1 / 0", "0"),
        ("1e3 if c == \"R\" != 'G' else 1_0", "1000.0"),
        ("c == 1", "False"),
        ("-float('inf')", "-inf"),
        ("min(x, y, 0) + max([x, 1]) + abs(y) + int(-2.9)", "5"),
        ("sum([x, y]) + len({x, y, 7.0})", "7"),
        ("{'R': [1, 2], 'G': ()}[c][-1]", "2"),
        ("(x, y) in [(7, -2)] and c not in 'GB'", "True"),
        ("x +\n  y  # on two lines", "5"),
        ("str(x > y) + str(1e16) + str(1e-5) + str(None)", "'True1e+161e-05None'"),
        ("2 ** 53 + 1 > 2.0 ** 53", "True"),
        ("round(1250, -2) + round(1350.0, -2) + 0x10", "2616.0"),
        ("sum(v * x for v in range(1, 4) if v != 2)", "28"),
        ("[x for x in [x, y]][1] + x", "5"),
        ("{k: v for k, v in zip('ab', (x, y))}.get('b', 0)", "-2"),
        ("max([x, y], key=lambda v: -v) + sorted([3, y], reverse=True)[0]", "1"),
        ("sum(map(abs, [x, y][::-1])) + [x, y, x].count(7)", "11"),
        ("'-'.join([c.lower()] * 2).split('-')[1:][0] is None", "False"),
        ("len({1, 2, x} - {2} | {y}) + math.floor(sqrt(x))", "5"),
    ] {
        assert_eq!(evaluate(python, text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn a_body_has_assignments_and_branches() {
    let body = "\
'''A docstring.'''
total = 0; step = 2
if x > 9: return -1
elif x > 5:
    total += step;
    if y > 0:
        pass
    else:
        total **= (1 +
  2)
else:
    return -2
return total + x;";
    assert_eq!(evaluate(python, body).as_deref(), Ok("15"));
    let program = python(body).unwrap();
    assert_eq!(program.parameters().map(|(_, name)| name.text).collect::<Vec<_>>(), ["x", "y"]);
}

#[test]
fn loops_share_and_change_lists_as_pythons_do() {
    let body = "\
from math import pi
sums = alias = [1, 2, x]
for i, v in enumerate(sums, start=1):
    if i == len(sums): break
    sums[i] += v
rows = {}
for v in range(y, 2):
    if v == 0: continue
    row = [0]
    row[0] += v
    rows.setdefault(v % 2, []).extend(row)
alias += rows[1]
a, (b, _) = sums[2], sums[3:]
return a * b + len(sums) + int(pi)";
    assert_eq!(evaluate(python, body).as_deref(), Ok("-2"));
}

#[test]
fn a_run_does_not_see_what_an_earlier_one_changed() {
    let program = python("seen = [[0], 1]\nseen[0].append(2)\nreturn len(seen[0])").unwrap();
    let mut work = Work::default();
    let mut frame = Frame::new(&program, &mut work, 1 << 20);
    for _ in 0..3 {
        assert_eq!(frame.run().unwrap().to_string(), "2");
    }
}

#[test]
fn a_table_of_literals_is_built_once() {
    let text = format!("[{}][x]", "-1, ".repeat(1000));
    assert!(python(&text).unwrap().steps < 10);
}

#[test]
fn what_is_not_supported_or_has_no_value_is_named() {
    for (text, expected) in [
        ("while x:\n  pass\nreturn y", "`while`: only `for` loops"),
        ("import os\nreturn 1", "`import`"),
        ("__import__('os')", "the function `__import__`"),
        ("c.__class__()", "the method `__class__`"),
        ("sqrt(y)", "no finite value at -2"),
        ("x is y", "use `==`"),
        ("010", "cannot start with 0"),
        ("g = (v for v in c)\nreturn 1", "a generator cannot be kept"),
        ("x // (y + 2)", "division by zero"),
        ("9 ** 9 ** 9", "128 bits"),
        ("c - 2", "'R' is not a number"),
        ("1.5 ^ 2", "a power is written `**`"),
        ("if x < 0: return 1", "without a `return`"),
        ("if x < 0: z = 1\nreturn z", "`z` is read before"),
        ("if x:\n    z = 1\n  return z", "indentation"),
    ] {
        let cause = evaluate(python, text).unwrap_err();
        assert!(cause.contains(expected), "{text}: {cause}");
    }
}

#[test]
fn functional_notation_divides_towards_zero() {
    for (text, expected) in [
        ("div(x, y)", "-3"),
        ("mod(x,y)", "1"),
        (" if ( and(gt(x,0), not(eq(y,-2))), 1, add(neg(x), pow(y,3), abs(y)) ) ", "-13"),
        ("add(xor(x,0), iff(false,0), or(0,x), min(x,y), max(x,y), sub(mul(x,y),1))", "-7"),
    ] {
        assert_eq!(evaluate(functional, text).as_deref(), Ok(expected), "{text}");
    }
    assert!(evaluate(functional, "sub(1,2,3)").unwrap_err().contains("`sub` of 3"));
}

#[test]
fn depth_is_limited_and_length_is_not() {
    for opener in ["(", "[", "{", "-", "not ", "abs(", "2**", "x[", "x.get(", "1|1^1&1<<1+1*("] {
        let cause = evaluate(python, &opener.repeat(100_000)).unwrap_err();
        assert!(cause.contains("deeper than the limit"), "{opener}: {cause}");
    }
    let clauses = format!("[1 {}]", "for v in c ".repeat(100_000));
    assert!(evaluate(python, &clauses).unwrap_err().contains("deeper"));
    assert!(evaluate(functional, &"neg(".repeat(100_000)).unwrap_err().contains("deeper"));
    assert_eq!(evaluate(python, &("1 + ".repeat(100_000) + "1")).as_deref(), Ok("100001"));
    assert_eq!(evaluate(python, &("0 if 0 else ".repeat(100_000) + "1")).as_deref(), Ok("1"));
}

#[test]
fn nothing_runs_or_grows_without_bound() {
    for (text, expected) in [
        ("for i in range(10 ** 15): pass\nreturn 0", "steps"),
        ("a = [0]\nfor v in a: a.append(v)\nreturn 0", "steps"),
        ("a = b = [x]\nfor i in range(150): a, b = [a, a], [b, b][:]\nreturn a == b", "steps"),
        ("a = []; b = []; a.append(a); b.append(b)\nreturn a == b", "deeper"),
        ("a = c\nfor i in range(1000): a = enumerate(a)\nreturn 0", "deeper"),
        ("[0] * 10 ** 12", "--memory"),
        ("c * 10 ** 30", "--memory"),
        ("a = c\nfor i in range(99): a += a\nreturn a", "--memory"),
    ] {
        let cause = evaluate(python, text).unwrap_err();
        assert!(cause.contains(expected), "{text}: {cause}");
    }
    let deep = "a = []\nfor i in range(20_000): a = [a]\nreturn len(a)";
    assert_eq!(evaluate(python, deep).as_deref(), Ok("1"));
}

/// Random text from a grammar, in which `@` stands for another expression.
fn grow(rules: &[&str], leaves: &[&str], depth: usize, random: &mut Stream) -> String {
    if depth == 0 || random.chance(0.2) {
        return leaves[random.below(leaves.len())].to_owned();
    }
    let rule = rules[random.below(rules.len())];
    rule.chars()
        .map(|c| if c == '@' { grow(rules, leaves, depth - 1, random) } else { c.into() })
        .collect()
}

/// Evaluates well-formed text, half of it damaged. Neither may panic or hang.
fn fuzz(notation: &str, parse: Parse, frames: &[&str], rules: &str) {
    let leaves = "x y 0 1 -1 2.5 127 1e308 170141183460469231731687303715884105727 c 'é' True";
    let (rules, leaves): (Vec<_>, Vec<_>) =
        (rules.split(';').collect(), leaves.split(' ').collect());
    let make = |random: &mut Stream| {
        let mut parts = frames[random.below(frames.len())].split('@');
        let first = parts.next().unwrap_or_default().to_owned();
        let text = parts.fold(first, |text, part| text + &grow(&rules, &leaves, 3, random) + part);
        let text = text.as_bytes();
        ((), if random.chance(0.5) { mutate(text, &[text], random) } else { text.into() })
    };
    let is_value = |(): &(), text: &[u8]| evaluate(parse, &String::from_utf8_lossy(text)).is_ok();
    let refused = sepset_fuzz::run(notation, 20_000, make, is_value);
    assert!((0.075..0.925).contains(&refused), "{refused} were refused");
}

#[test]
fn fuzzed_python_never_panics() {
    let rules = "@ + @;@ - @;@ * @;@ / @;@ // @;@ % @;@ ** @;@ << @;@ >> @;@ ^ @;-@;~@;(@);(not @);\
                 @ < @;@ == @;@ in @;@ and @;(@ if @ else @);[@, @];{@: @};{@, @};(@,);[@, @][@];\
                 abs(@);round(@);round(@, @);int(@);float(@);min(@, @);max(@);sum(@);len(@);str(@);\
                 [@ for x in @];(@ for a, b in @ if @);range(@, @);sorted(@, key=lambda x: @);\
                 [@, @][@:@:@];zip(@, @);(@).pop();(@).count(@);dict(@);[@] * @;@ | @;next(@)";
    fuzz(
        "python",
        python,
        &[
            "@",
            "z = @\nif @:\n  z *= @\nelse: return @\nreturn z",
            "z = [@]\nfor v in [@, z]:\n  z += [v, z]\nreturn @ in z",
        ],
        rules,
    );
}

#[test]
fn fuzzed_calls_never_panic() {
    let call = |prefix: &str, function: &functions::Function| {
        let counts = function.counts.clone().take(3);
        Vec::from_iter(counts.map(|n| format!("{prefix}{}({})", function.name, "@,".repeat(n))))
    };
    let functions = functions::BUILT_IN.iter().chain(&functions::MATH).flat_map(|f| call("", f));
    let methods = methods::METHODS.iter().flat_map(|method| call("(@).", method));
    let values = "z;[@, @];{@: @};{@, @};(@, @);'a b';-@;(@)[@];(@)[@:@:@];".repeat(8);
    let rules = values + &Vec::from_iter(functions.chain(methods)).join(";");
    fuzz("calls", python, &["z = [x, y]\nreturn @", "z = {x: c}\nreturn @"], &rules);
}

#[test]
fn fuzzed_functional_notation_never_panics() {
    let rules = "add(@,@);sub(@,@);mul(@,@);div(@,@);mod(@,@);pow(@,@);neg(@);abs(@);min(@,@);\
                 if(@,@,@);eq(@,@);lt(@,@);and(@,@);xor(@,@);not(@)";
    fuzz("functional", functional, &["@"], rules);
}

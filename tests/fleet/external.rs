//! What can be shown of external scenarios with no Python. The rest is in `python/tests`.

use crate::support::Sandbox;

fn with_world(world: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let scenario =
        format!("{{kind: external, agents: 1, world: {world}, policy: {{command: touch policy}}}}");
    sandbox.write("scenario.yaml", &scenario);
    sandbox
}

#[test]
fn check_shows_the_commands_and_starts_none() {
    let sandbox = with_world("{command: touch world}");
    let shown = sandbox.sepset("check scenario.yaml").exits(0).stdout;
    assert!(shown.contains("coordinator: `touch world`\n  a0: `touch policy`"), "{shown}");
    assert!(!sandbox.path("world").exists() && !sandbox.path("policy").exists());
}

#[test]
fn a_world_that_never_serves_fails_the_run() {
    for (world, cause) in [
        ("{command: ./absent}", "`./absent` cannot be started"),
        ("{command: 'false'}", "`false` ended before it served at SEPSET_ADDRESS (exit status: 1)"),
        ("{command: sleep 600, startup: 50ms}", "`sleep 600` did not serve"),
    ] {
        for on in ["local", "sim", "sim --no-record"] {
            let ran = with_world(world).sepset(&format!("run scenario.yaml --on {on}")).exits(1);
            assert!(ran.stdout.contains(&format!("coordinator failed: {cause}")), "{on}: {ran:?}");
        }
    }
}

#[test]
fn containers_need_an_image_for_each_program() {
    let sandbox = with_world("{command: touch world, image: worlds}");
    for to in ["compose", "kubernetes"] {
        let said = sandbox.sepset(&format!("deploy scenario.yaml --to {to} --out {to}")).exits(2);
        assert!(said.stderr.contains("the program of a0 has no `image`"), "{said:?}");
    }
}

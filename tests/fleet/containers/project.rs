//! What can be told of `deploy --to compose` and `run --on compose` with no engine.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::{AWKWARD, with_scenario};
use crate::support::{Ran, Running, Sandbox};

/// Runs `sepset` where the only `docker` is this shell script, or where there is none.
fn with_docker(sandbox: &Sandbox, script: Option<&str>, words: &str) -> Ran {
    if let Some(script) = script {
        // A file that this process had open for writing could be busy when it is run.
        let write = "printf '#!/bin/sh\\n%s\\n' \"$0\" >docker";
        let mut shell = std::process::Command::new("sh");
        assert!(
            shell
                .args(["-c", write, script])
                .current_dir(sandbox.path(""))
                .status()
                .unwrap()
                .success()
        );
        std::fs::set_permissions(sandbox.path("docker"), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut command = sandbox.command(words);
    command.env("PATH", sandbox.path(""));
    Running::new(command).finish()
}

#[test]
fn what_is_missing_is_named_before_a_run_folder_is_made() {
    let sandbox = with_scenario(AWKWARD);
    for (script, expected) in [
        (None, "there is no `docker` command"),
        (Some("echo Cannot connect to the Docker daemon >&2; exit 1"), "start the engine"),
        (Some("echo permission denied >&2; exit 1"), "the `docker` group"),
        (Some("test $1 = version"), "install the Compose plugin"),
        (Some("echo Client: Podman Engine"), "this engine is Podman"),
    ] {
        let ran = with_docker(&sandbox, script, "run scenario.yaml --on compose").exits(1);
        assert!(ran.stderr.contains(expected), "{ran:?}");
        assert!(!sandbox.path("runs").exists());
    }
}

#[test]
fn a_role_is_for_its_containers_user_alone() {
    let sandbox = with_scenario(AWKWARD);
    with_docker(&sandbox, None, "deploy scenario.yaml --to compose --out p --image mine").exits(0);
    let roles: Vec<_> = sandbox.path("p/roles").read_dir().unwrap().flatten().collect();
    assert_eq!(roles.len(), 6);
    for file in roles.iter().flat_map(|role| role.path().read_dir().unwrap().flatten()) {
        let found = file.metadata().unwrap();
        assert_eq!(found.mode() & 0o777, 0o600);
        assert_ne!(found.uid(), 0);
        assert!(sandbox.read("p/compose.yaml").contains(&format!("SEPSET_USER:-{}:", found.uid())));
    }
    with_docker(&sandbox, None, "deploy scenario.yaml --to compose --out p --image mine").exits(2);
}

#[test]
fn a_role_of_a_later_format_is_refused() {
    let sandbox = with_scenario(AWKWARD);
    with_docker(&sandbox, None, "deploy scenario.yaml --to compose --out p --image mine").exits(0);
    sandbox.write("p/roles/no/role.json", r#"{"format": 99}"#);
    let ran = sandbox.sepset("agent --role p/roles/no --out out").exits(2);
    assert!(ran.stderr.contains("upgrade sepset"), "{ran:?}");
}

#[test]
fn what_an_engine_cannot_run_is_refused() {
    for (keys, engine, cause) in [
        ("faults: [{kill: a1, at: 2}]", "compose", "needs a launcher"),
        ("faults: [{pause: a1, at: 2, for: 1s}]", "kubernetes", "needs a launcher"),
        ("agents: 501", "compose", "limit of 500"),
        ("agents: 300, utility: beu, communication: 0.3", "compose", "network interfaces"),
    ] {
        let sandbox = with_scenario(&format!("{{kind: congestion, {keys}}}"));
        let ran =
            with_docker(&sandbox, None, &format!("deploy scenario.yaml --to {engine} --out p"));
        assert!(ran.exits(2).stderr.contains(cause), "{keys}");
        assert!(!sandbox.path("p").exists());
    }
}

#[test]
fn a_mounted_folder_does_not_show_the_project_and_is_refused_for_pods() {
    let program = "{command: c, image: i, mount: .}";
    let sandbox = with_scenario(&format!(
        "{{kind: external, agents: 1, world: {program}, policy: {program}}}"
    ));
    // No image is built, so the binary's libraries do not matter.
    std::os::unix::fs::symlink("/usr/bin/true", sandbox.path("ldd")).unwrap();
    with_docker(&sandbox, None, "deploy scenario.yaml --to compose --out $p").exits(0);
    let cover = r#"{type: tmpfs, target: "/program/$$p", read_only: true}"#;
    assert_eq!(sandbox.read("$p/compose.yaml").matches(cover).count(), 2);
    let ran = with_docker(&sandbox, None, "deploy scenario.yaml --to kubernetes --out k").exits(2);
    assert!(ran.stderr.contains("remove `mount`"), "{ran:?}");
}

//! `--learn` and `--save-model`

use crate::Folder;

const LEARNER: &str = r#"format = 1
name = "learner"
nodes = [
  { type = "ProcessingMechanism", name = "x" },
  { type = "TransferMechanism", name = "y" },
  { type = "ProcessingMechanism", name = "target" },
]
projections = [{ sender = "x", receiver = "y", matrix = [[0]] }]
optimizer = { samples = "y", targets = "target", learning_rate = 0.25 }
"#;

#[test]
fn a_run_learns_and_saves_its_weights() {
    let folder = Folder::new();
    folder.write("learner.toml", LEARNER);
    folder.write("ones.csv", "x,target\n1,1\n1,1\n");
    let learning = folder.run("run learner.toml --inputs ones.csv --learn --save-model learnt.json");
    assert_eq!(learning.stdout, "trial,y.RESULT[0]\n0,0.0\n1,0.5\n");
    assert_eq!(folder.run("run learnt.json --inputs ones.csv").stdout, "trial,y.RESULT[0]\n0,0.75\n1,0.75\n");
    for wrong in ["--save-model learnt.toml", "--learn --save-model learnt.csv"] {
        let refused = folder.run(&format!("run learner.toml --inputs ones.csv {wrong}"));
        assert_eq!((refused.status, refused.stdout.as_str()), (Some(2), ""), "{}", refused.stderr);
    }
}

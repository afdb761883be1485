// The report's view of a design, or of why there is none.

function drawWorld({ result: { assignment, cutoff, conflict }, show }) {
  if (assignment) return show("The chosen design", assignmentList(assignment));
  if (cutoff != null) return show("No design is legal", note(`None does better than the cutoff of ${cutoff}.`));
  if (conflict) return show("No design is legal", note(`The constraints of ${conflict.join(", ")} conflict.`));
}

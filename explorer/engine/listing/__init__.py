"""Turn each state of the IR into lines under the user's names, and say what a step did."""

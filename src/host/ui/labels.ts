// The buttons' names, for the page and for the messages that point to them.
export const OFFER_LABELS = {
  accept: "Accept",
  branch: "Branch or PR",
  feedback: "Feedback",
  steer: "Steer",
  resume: "Resume",
  reverify: "Verify again",
  retry: "Retry",
  reject: "Reject",
  undo: "Undo",
  cancel: "Cancel job",
};

export const LABELS = {
  ...OFFER_LABELS,
  force: "Accept anyway",
  unchecked: "Accept unchecked",
  commit: "Commit to the branch",
  pr: "Open a pull request",
  abort: "Give up",
};

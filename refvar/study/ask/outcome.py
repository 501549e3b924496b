"""Turns a source's replies into answers, counts them, and warns of what is doubtful."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping

import pandas as pd

from refvar.db.connection import Store
from refvar.llm import Failure, Reply
from refvar.study.ask.job import Job, Request
from refvar.study.ask.replies import advice_on_context, parse_reply, was_prompt_cut
from refvar.study.ask.stored import stored_replies
from refvar.study.collected import Submission, save_submissions

log = logging.getLogger("refvar")

FAULTS = ("missing", "extra", "conflicting")
COUNTS = ("sent", "stored", "failed", "answers", *FAULTS, "cut_off", "refused", "prompt_cut")


def _submission(
    job: Job, name: str, repetition: int, replies: Mapping[Request, Reply]
) -> tuple[Submission, Counter[str]]:
    """One repetition of a list is one participant, however many requests it took."""
    answers: dict[str, str] = {}
    faults: dict[str, list[str]] = {fault: [] for fault in (*FAULTS, "refused", "prompt_cut")}
    counts: Counter[str] = Counter()
    for prompt, gaps in job.prompts[name].items():
        slots = {gap.code: gap.slot for gap in gaps}
        reply = replies.get(Request(name, repetition, prompt))
        if reply is None:
            faults["missing"] += slots
            continue
        parsed = parse_reply(reply.text if reply.has_ended_normally else "", slots)
        answers |= {slots[code]: wording for code, wording in parsed.answers.items()}
        for fault in FAULTS:
            faults[fault] += getattr(parsed, fault)
        is_cut = was_prompt_cut(prompt, job.endpoint.system, reply)
        faults["refused"] += parsed.missing if reply.is_refused else ()
        faults["prompt_cut"] += slots if is_cut else ()
        counts.update(
            stored=1,
            cut_off=int(not reply.has_ended_normally),
            refused=int(reply.is_refused),
            prompt_cut=int(is_cut),
        )
    counts.update({fault: len(faults[fault]) for fault in FAULTS}, answers=len(answers))
    details = {f"{fault}_gaps": " ".join(codes) for fault, codes in faults.items() if codes}
    participant = f"{name}_rep{repetition}"
    details = {"repetition": str(repetition), **details}
    return Submission(participant, participant, name, answers, details=details), counts


def _unvaried_lists(job: Job, replies: Mapping[Request, Reply]) -> list[str]:
    """Refusals and other replies without an answer are alike at any temperature, so they say nothing."""
    texts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (name, _, prompt), reply in replies.items():
        codes = [gap.code for gap in job.prompts[name][prompt]]
        if reply.has_ended_normally and not reply.is_refused and parse_reply(reply.text, codes).answers:
            texts[name][prompt].append(reply.text)
    return [
        name
        for name, by_prompt in texts.items()
        if any(len(given) > 1 for given in by_prompt.values())
        and all(len(set(given)) == 1 for given in by_prompt.values())
    ]


def _warn_of_replies(job: Job, replies: Mapping[Request, Reply], total: pd.Series) -> None:
    shown = [reply for request, reply in replies.items() if request.list in job.chosen_lists]
    if endings := [
        str(one.finish_reason or "not given")
        for one in shown
        if not (one.has_ended_normally or one.is_refused)
    ]:
        log.warning(
            "Replies cut off, or not known to have ended: %d of %d (finish reason: %s). They give no answers. "
            "For whole replies, raise --max-tokens or the server's context length, under another --source.",
            *(len(endings), len(shown), ", ".join(sorted(set(endings)))),
        )
    if total["refused"]:
        log.warning(
            "Replies that the model refused or the endpoint's filter ended: %d of %d. They are not asked again. "
            "To get answers, try another prompt or model under another --source%s.",
            *(
                total["refused"],
                len(shown),
                "" if job.per_text else ", or --per-text to find the text at fault",
            ),
        )
    if total["prompt_cut"]:
        log.warning(
            "Replies to a prompt that the server seems to have cut: %d of %d. Their answers count, though the "
            "model may not have seen the instructions or the text. Under another --source, %s.",
            *(total["prompt_cut"], len(shown), advice_on_context(job.per_text)),
        )
    if total["missing"] or total["conflicting"] or total["extra"]:
        log.warning(
            "Gaps without an answer: %d. With conflicting answers, which are left out: %d. "
            "Answers to no gap of the prompt: %d. The replies are in the table study_replies.",
            *total[["missing", "conflicting", "extra"]],
        )
    if unvaried := _unvaried_lists(job, replies):
        log.warning(
            "Every reply is the same for list %s. If the server does not sample, there is no variation "
            "to measure. Check --temperature, --top-p and the server's own settings.",
            ", ".join(unvaried),
        )
    # One name can stand for several models: an alias moves on, and some local servers ignore the name.
    served = {reply.served_model for reply in replies.values() if reply.served_model}
    if len(served) > 1:
        log.warning("By the server's account, %s mixes the models %s.", job.source, ", ".join(sorted(served)))


def _warn_of_failures(job: Job, sent: Mapping[Request, Failure | None]) -> None:
    failures = {request: failure for request, failure in sent.items() if failure}
    if passing := [failure for failure in failures.values() if not failure.is_blocked]:
        log.warning(
            "%d of %d requests failed (last: %s). Run the same command again to send only those.",
            *(len(passing), len(sent), passing[-1].reason),
        )
    if blocked := [request for request, failure in failures.items() if failure.is_blocked]:
        places = {
            f"the text of REF_{job.prompts[name][prompt][0].code}" if job.per_text else f"list {name}"
            for name, _, prompt in blocked
        }
        log.warning(
            "The endpoint's filter blocked %d of %d requests, for %s (last: %s). The same command tries them again.%s",
            *(len(blocked), len(sent), ", ".join(sorted(places)), failures[blocked[-1]].reason),
            ""
            if job.per_text
            else " With --per-text, under another --source, only the text at fault is lost.",
        )


def save_answers(store: Store, job: Job, sent: Mapping[Request, Failure | None]) -> pd.DataFrame:
    """Parse all the source's replies, those of a killed run included, and count the outcome by list.

    The counts `sent` and `failed` are of this run's requests.
    """
    replies = stored_replies(store, job.source)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    submissions = []
    for name, repetition in dict.fromkeys(request[:2] for request in replies):
        submission, own_counts = _submission(job, name, repetition, replies)
        submissions.append(submission)
        counts[name].update(own_counts)
    save_submissions(store, job.source, submissions)
    for request, failure in sent.items():
        counts[request.list].update(sent=1, failed=int(failure is not None))
    summary = pd.DataFrame(
        [(name, *(counts[name][count] for count in COUNTS)) for name in job.chosen_lists],
        columns=["list", *COUNTS],
    )
    _warn_of_replies(job, replies, summary[list(COUNTS)].sum())
    _warn_of_failures(job, sent)
    return summary

"""Jobs that may stop and wait for a person: a rebase, a pick, a copy, a restack or a bump.

A job has one task for each of its projects. Read the modules in this order:

    task        what is to be done in one project
    state       the pending job as a value, and its files in `.patchq/`
    step        `step(state, answers)`: replays one project, and gives its next state
    run         takes a step in each project of a job, and writes all of them or none
    conflict    what the user is shown at a stop, and the one function that reads a resolution back
    sharing     hands a job to other clones, through the files in `pending/`

`resolve_command` lets the user's own command try the conflicts, as a part of `step`.
"""

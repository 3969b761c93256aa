"""A module for each kind of input, named by `JobType.input_kind`.

Each defines `load_data(dataset, workspace, context) -> Inputs`. It writes the scores, with codes in
place of ids, under `workspace.data`, and returns the settings that the job uses, the files read and
the ids. `load_inputs` then redacts the settings and the file names.
"""

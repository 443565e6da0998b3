"""Trains a model. Every job takes the same way, which train.py lays out.

Planning gives a recipe, which a survey of the rows may divide into several. A *policy* turns each
into *trials*, which fit one network on one fold, and the runner has them carried out here, in
forked helpers or on other workers. The policy mixes their networks into a model, and finish.py
calibrates and scores it. joining.py makes one model of several.

| Job | Policy |
|---|---|
| A named network, an ensemble, `init_from` | fixed.py trains each network once |
| The default | race.py drops candidates by their held-out loss, and never reads the clock |
| `auto` | search.py sends new candidates into that race for as long as the time lasts |
"""

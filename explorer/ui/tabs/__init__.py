"""The tabs under the stepper. A new one is a module here, and a row of `shipped.TABS`.

The module has `show(state: State, opened: OpenTrace, step: int) -> None`, which draws the tab for
the step on screen. It is called only while the tab is open.
"""

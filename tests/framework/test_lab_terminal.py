"""`advlab` is found inside the JupyterLab that `advlab start` opens from an inactive environment."""

import os
import subprocess
import sysconfig

from playwright.sync_api import expect

from support.browser import browser_page, jupyter_server, needs_browser

pytestmark = needs_browser


def test_check_runs_in_a_terminal_in_a_cell_and_as_printed(tmp_path, monkeypatch, capfd):
    directories = [d for d in os.get_exec_path() if d != sysconfig.get_path("scripts")]
    monkeypatch.setenv("PATH", os.pathsep.join(directories))
    monkeypatch.setenv("SHELL", "/bin/bash")
    notebook = "02_numpy_attacks.ipynb"
    with (
        jupyter_server(["advlab", "start", "my work"], tmp_path, tmp_path / "home") as (url, token),
        browser_page() as page,
    ):
        for path in (tmp_path / "my work").glob("*.ipynb"):
            if path.name != notebook:
                path.unlink()
        page.goto(f"{url}lab/tree/{notebook}?token={token}&reset")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:insert-cell-above')")
        page.locator(".jp-Cell.jp-mod-active .cm-content").click()
        page.keyboard.insert_text("!advlab check")
        page.keyboard.press("Shift+Enter")
        output = page.locator(".jp-OutputArea-output").first
        expect(output).to_contain_text("Your progress", timeout=90_000)

        page.evaluate("jupyterapp.commands.execute('terminal:create-new').then(() => null)")
        page.locator(".jp-Terminal .xterm-screen").click()
        page.wait_for_function(
            "jupyterapp.shell.currentWidget.content.session.connectionStatus == 'connected'"
        )
        page.evaluate(
            "window.terminalText = '';"
            "jupyterapp.shell.currentWidget.content.session.messageReceived"
            ".connect((_, message) => { terminalText += message.content })"
        )
        page.keyboard.type("advlab check; echo status=$?\n")
        page.wait_for_function(r"/status=\d/.test(terminalText)")
        page.screenshot(path=tmp_path / "terminal.png")
        assert "Your progress" in page.evaluate("terminalText")

    command = capfd.readouterr().out.partition("in any other:\n")[2].splitlines()[0]
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert "Your progress" in result.stdout

"""The app's one page: which tabs it has, and how it looks."""

from pathlib import Path

import gradio as gr

from auditor.reports.html import Views
from auditor.space.audit_tab import AuditTab
from auditor.space.compare_tab import CompareTab
from auditor.space.editor_tab import EditorTab
from auditor.space.example import render_example
from auditor.space.run_manager import RunManager
from auditor.space.run_store import LocalRunStore, PublishedRunStore
from auditor.space.run_view import caller_of
from auditor.space.runs_tab import RunsTab
from auditor.space.widgets import panel

TEMPLATES = Path(__file__).with_name("templates")


def build_page(
    manager: RunManager, views: Views, local: LocalRunStore | None, published: PublishedRunStore | None
) -> gr.Blocks:
    """Builds the page. Without `local` it is the public form, which has no handler that touches local files."""

    def leave(request: gr.Request) -> None:
        manager.stop_all(caller_of(request))

    # Someone who has runs came to see them.
    first_tab = "runs" if local and local.load().runs else "audit"
    page = gr.Blocks(title="Readiness audit", analytics_enabled=False)
    with page:
        panel(views.render("masthead.html"))
        with gr.Tabs(selected=first_tab):
            with gr.Tab("Audit", id="audit"):
                AuditTab(manager, views, render_example(views)).connect(page)
            if local:
                _add_local_tabs(page, manager, views, local)
            if published:
                with gr.Tab("Published") as tab:
                    runs = RunsTab(published.load, views, order="Newest first", when_empty="Nothing is published yet.")
                    runs.connect(tab.select)
        page.unload(leave)
    # The rate limit refuses a second run at once, where a queue would keep its visitor waiting in the dark.
    page.queue(default_concurrency_limit=None, api_open=False)
    return page


def _add_local_tabs(page: gr.Blocks, manager: RunManager, views: Views, store: LocalRunStore) -> None:
    with gr.Tab("Runs", id="runs") as tab:
        runs = RunsTab(store.load, views, order="Worst first", when_empty=f"There is no run in {store.folder} yet.")
        runs.connect(page.load, tab.select)
    with gr.Tab("Compare") as tab:
        CompareTab(store, views, tab)
    with gr.Tab("Editor") as tab:
        EditorTab(manager, views, page, tab)


def theme() -> gr.themes.Base:
    """Returns the theme, with system fonts only and the report's own colours."""
    fonts = [gr.themes.Font(name) for name in ("Inter", "system-ui", "sans-serif")]
    mono = [gr.themes.Font(name) for name in ("ui-monospace", "Menlo", "Consolas", "monospace")]
    colours = {
        "body_background_fill": ("#f6f7f9", "#0f1117"),
        "body_text_color_subdued": ("#5b6272", "#9ba3b5"),
        "block_background_fill": ("transparent", "transparent"),
        "block_title_text_color": ("#191c24", "#e8eaf0"),
        "input_background_fill": ("#ffffff", "#11141b"),
        "input_border_color": ("#cfd4de", "#3a4152"),
        "border_color_primary": ("#e1e4ea", "#2b303d"),
        "button_primary_background_fill": ("#4338ca", "#4f46e5"),
        "checkbox_label_background_fill": ("#f3f4f7", "#11141b"),
        "checkbox_label_background_fill_hover": ("#e9ebf0", "#222633"),
        "checkbox_label_background_fill_selected": ("#e6e8fd", "#282a52"),
        "checkbox_border_color": ("#9ba3b5", "#5b6272"),
        "button_cancel_background_fill": ("#c0262d", "#c0262d"),
        "button_cancel_background_fill_hover": ("#9f1f25", "#9f1f25"),
        "button_cancel_text_color": ("#ffffff", "#ffffff"),
    }
    light = {name: pair[0] for name, pair in colours.items()}
    dark = {f"{name}_dark": pair[1] for name, pair in colours.items()}
    base = gr.themes.Base(primary_hue="indigo", neutral_hue="slate", radius_size="md", font=fonts, font_mono=mono)
    return base.set(
        block_border_width="0px",
        block_padding="0px",
        block_title_text_weight="600",
        input_border_width="1px",
        checkbox_border_width="1px",
        input_radius="8px",
        button_large_radius="8px",
        button_large_text_size="15px",
        **light,
        **dark,
    )

import { startAddress } from "./address.js";
import { ask, showFailure } from "./api.js";
import { byId } from "./dom.js";
import { startHeader } from "./header.js";
import { startKeys } from "./keys.js";
import { startOverview } from "./overview.js";
import { TABS, startPanel } from "./panel.js";
import { Pointer } from "./pointer.js";
import { startRuler } from "./ruler.js";
import { Search } from "./search.js";
import { setTrace } from "./state.js";
import { startTheme } from "./theme.js";
import { Timeline } from "./timeline.js";

async function start() {
  byId("dismiss").addEventListener("click", () => (byId("failure").hidden = true));
  startTheme();
  setTrace(await ask("trace"));
  startHeader();
  new Search();
  startAddress(Object.keys(TABS));
  const timeline = new Timeline();

  startKeys(timeline, new Pointer(timeline));
  startRuler();
  startOverview(timeline.feed);
  startPanel();
}

start().catch(showFailure);

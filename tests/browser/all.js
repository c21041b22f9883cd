import "./timeline.js";
import "./panel.js";
import "./traces.js";
